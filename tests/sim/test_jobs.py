import os
import signal
import subprocess

import pytest

from tocsin.sim.jobs import Lost, run_jobs


def test_a_lost_worker_costs_only_its_own_job(tmp_path):
    once = f"mkdir {tmp_path}/tried 2>/dev/null && kill -9 $PPID; echo again"
    scripts = ["echo 0", once, "kill -9 $PPID", "echo 3"]
    results = dict(run_jobs(subprocess.getoutput, scripts, processes=2))
    assert isinstance(results.pop(2), Lost)
    assert results == {0: "0", 1: "again", 3: "3"}


def test_a_worker_may_die_between_jobs():
    running = run_jobs(subprocess.getoutput, ["echo $PPID", "echo next"], processes=1)
    os.kill(int(next(running)[1]), signal.SIGKILL)
    assert list(running) == [(1, "next")]


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ValueError, match="ten"):
        list(run_jobs(int, ["1", "ten"], processes=1))

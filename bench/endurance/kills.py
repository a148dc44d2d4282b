"""Kills a real `tocsin node` with SIGKILL, again and again, while it writes alerts."""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import groupby
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec

from tocsin.agents.consensus import Identity
from tocsin.runtime.host import DATABASE_NAME

CONFIG = """
name: victim
state_dir: state
agents: [{use: %s}]
without: [detection, imputation]
"""
ANNOUNCEMENT = re.compile(r"victim: (\w+) (\w+)\. (.+)\n")
KILL_WITHIN_S = 0.03


class Tally(NamedTuple):
    kills: int
    announced: int
    lost: int
    damaged: int
    unannounced: int  # Kills that fell between an alert's commit and its announcement.


def kill_repeatedly(kills: int) -> Tally:
    random, announced, lost, damaged, unannounced = Random(0), 0, 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "node.yaml")
        config.write_text(
            CONFIG % json.dumps(f"{Path(__file__).with_name('alarmist.py')}:Alarmist")
        )
        said: list[tuple[str, ...]] = []
        for _ in range(kills):
            # Those of the life before too: a start must not lose them either.
            before, said = said, _run_and_kill(config, random.uniform(0, KILL_WITHIN_S))
            stored, marked, whole = _read(Path(folder, "state", DATABASE_NAME))
            announced += len(said)
            lost += len({*before, *said} - set(stored))
            # A verdict marked as announced is never written again, so its row must be there.
            # Kills that part a pair again and again repeat its first half, while the surge stands.
            turns = [hazard for hazard, _ in groupby(row[0] for row in stored)]
            lost += len(marked - set(turns[-2:]))
            damaged += not whole
            unannounced += stored[-1] != said[-1]
    return Tally(kills, announced, lost, damaged, unannounced)


def _run_and_kill(config: Path, after_s: float) -> list[tuple[str, ...]]:
    """What the node logged: each alert's hazard, level and reason."""
    command = [sys.executable, "-m", "tocsin", "node", str(config)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr, "it is piped"
        log = ""
        try:
            while not ANNOUNCEMENT.search(log):
                log += (line := process.stderr.readline())
                assert line, f"the node stopped by itself:\n{log}"
            time.sleep(after_s)
        finally:
            process.kill()
        return ANNOUNCEMENT.findall(log + process.stderr.read())


def _read(path: Path) -> tuple[list[tuple[str, ...]], set[str], bool]:
    """Read only, so that recovering the log is left to the node's next start."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        rows = [json.loads(row) for (row,) in db.execute("SELECT verdict FROM alerts ORDER BY id")]
        (marks,) = db.execute("SELECT value FROM state WHERE name = 'announced'").fetchone()
        whole = db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    marked = {str(hazard) for hazard, *_ in msgspec.msgpack.decode(marks, type=list[Identity])}
    return [(row["hazard"], row["level"], row["reason"]) for row in rows], marked, whole

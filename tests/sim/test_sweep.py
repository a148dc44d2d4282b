import json
import math
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import psutil
import pytest
from commands import TOCSIN, tocsin_json, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.cli.sweep import parse_setting
from tocsin.runtime.errors import InputError
from tocsin.sim.draft import Draft
from tocsin.sim.sweep.intervals import quantile, share
from tocsin.sim.sweep.journal import HEADER, open_journal
from tocsin.sim.sweep.output import summarise
from tocsin.sim.sweep.runs import run_sweep

TOWN = """
duration_h: 0.5
terrain: {size_m: 2400, town_radius_m: 300}
nodes: {csv: sites.csv}
fires: [{at_h: 0.1, place: {east_m: -600, north_m: -350}}]
"""
OPTIONS = ("--ignitions", "2", "--seeds", "2", "--set", "node.sampling.calm_s=30,300")
ISOLATED = ("unshare", "--map-root-user", "--net")


def write_town(folder):
    (folder / "sites.csv").write_text("x_m,y_m\n0,0\n-200,-150\n200,150\n0,300\n")
    (folder / "town.yaml").write_text(TOWN)
    return folder / "town.yaml"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    tocsin_json("sweep", write_town(folder), *OPTIONS, "--processes", 1, "--out", folder)
    return folder


def same_results(one, other):
    names = ("runs.csv", "summary.json")
    return all((one / name).read_bytes() == (other / name).read_bytes() for name in names)


def test_every_run_is_its_own_and_the_settings_reach_it(undisturbed):
    header, *rows = (row.split(",") for row in (undisturbed / "runs.csv").read_text().splitlines())
    assert len({row[header.index("trace_sha256")] for row in rows}) == 8
    groups = json.loads((undisturbed / "summary.json").read_text())["groups"]
    assert [group["settings"]["node.sampling.calm_s"] for group in groups] == [30, 300]
    # Two fires are two observations, however many seeds each one has.
    assert groups[0]["figures"]["false_confirmed"]["happened"]["high"] == 0.842


def test_a_killed_worker_and_a_killed_sweep_change_nothing(undisturbed, tmp_path):
    arguments = ("sweep", write_town(tmp_path), *OPTIONS, "--processes", "1", "--out", tmp_path)
    journal = tmp_path / "runs.jsonl"

    def stored():
        return journal.read_bytes().count(b"\n") - 1 if journal.exists() else 0

    with subprocess.Popen([*TOCSIN, *arguments]) as sweep:
        wait_for(lambda: stored() >= 1, 240)
        with suppress(psutil.Error):
            for child in psutil.Process(sweep.pid).children():
                if "--multiprocessing-fork" in child.cmdline():
                    child.kill()
        wait_for(lambda: stored() >= 4, 240)
        sweep.kill()
    journal.write_bytes(journal.read_bytes()[:-20])
    whole = stored()
    assert tocsin_json(*arguments)["resumed"] == whole >= 3
    assert same_results(tmp_path, undisturbed)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same(undisturbed, tmp_path):
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip: apt install util-linux iproute2")
    if subprocess.run([*ISOLATED, "ip", "link", "set", "lo", "up"]).returncode:
        pytest.skip("Dask is tested only in a network namespace, and this system allows none")
    script = Path(__file__).parent.parent / "cluster.py"
    command = [*ISOLATED, sys.executable, script, tmp_path, write_town(tmp_path), *OPTIONS]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert same_results(tmp_path, undisturbed)


def test_runs_from_before_a_file_changed_are_not_counted(undisturbed, tmp_path):
    shutil.copy(undisturbed / "runs.jsonl", tmp_path)
    draft, choices = Draft.of(write_town(tmp_path)), {"node.sampling.calm_s": [30]}
    assert run_sweep(draft, tmp_path, 1, 1, choices).resumed == 1
    (tmp_path / "sites.csv").write_text("x_m,y_m\n-1100,-1100\n")
    sweep = run_sweep(draft, tmp_path, 1, 1, choices)
    assert (sweep.resumed, sweep.unused) == (0, 8)
    # One node confirms nothing, and that is a result.
    confirmed = summarise(sweep)["groups"][0]["figures"]["first_confirmed_s"]
    assert confirmed["happened"] == {"value": 0, "low": 0, "high": 0.975}
    assert confirmed["mean"] is confirmed["median"]["value"] is None


def test_a_wrong_setting_is_refused_before_any_run(tmp_path):
    with pytest.raises(InputError, match="did you mean 'power_dbm'"):
        run_sweep(Draft.of(write_town(tmp_path)), tmp_path, settings={"radio.power": [14]})


def test_intervals_match_the_tables():
    assert share([False] * 10, 10) == pytest.approx((0, 0, 0.3085), abs=1e-4)
    assert share([True] * 3 + [False] * 7, 10) == pytest.approx((0.3, 0.0667, 0.6525), abs=1e-4)
    assert quantile(range(1, 21), 0.5, 20) == (10, 6, 15)
    assert quantile(range(1, 6), 0.5, 5) == (3, -math.inf, math.inf)
    assert quantile([1, 2, 3, *[math.inf] * 7], 0.5, 10) == (math.inf, 2, math.inf)


@pytest.mark.parametrize(("fires", "seeds"), [(8, 1), (30, 1), (8, 10)])
def test_the_median_is_inside_its_interval_95_times_in_100(fires, seeds):
    random = np.random.default_rng(0)
    samples = random.normal(size=(500, fires, 1)) + 0.2 * random.normal(size=(500, fires, seeds))
    estimates = [quantile(np.exp(sample).ravel().tolist(), 0.5, fires) for sample in samples]
    assert np.mean([low <= 1 <= high for _, low, high in estimates]) >= 0.94
    assert np.median([high / low for _, low, high in estimates]) < 50


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from([b"", HEADER]), st.binary(max_size=40))
def test_any_journal_opens_or_is_refused_untouched(tmp_path_factory, header, rest):
    path = tmp_path_factory.getbasetemp() / "runs.jsonl"
    path.write_bytes(header + rest)
    try:
        with open_journal(path) as journal:
            journal.add("key", {"burnt": 1})
    except InputError:
        assert path.read_bytes() == header + rest
    else:
        with open_journal(path) as journal:
            assert journal.results == {"key": {"burnt": 1}}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from(["fires", "0", "7", "radio", "at_h", "name", ""]), max_size=4),
    st.text("[]{}:,1a .&!-", max_size=12),
)
def test_any_setting_is_taken_or_refused(examples, keys, listed):
    with suppress(InputError, click.BadParameter):
        key, values = parse_setting(f"{'.'.join(keys)}={listed}")
        assert Draft.of(examples / "two-fires.yaml").changed({key: values[0]}).fingerprint()

"""Each command and the library call behind it, on a usual input and on ten times as much.

Name commands to run only those: `python -m bench.commands sim place`.
"""

import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.common import ROOT, Figure, compile_tocsin, in_fresh_process, publish
from bench.inputs import BLOCK_M, ORIGIN, Inputs

sys.path.append(str(ROOT / "tests"))
from broker import Broker

TOCSIN = (sys.executable, "-m", "tocsin")
SCALES = (1, 10)


class Case(NamedTuple):
    calls: str  # As `MODULE:NAME` below `tocsin`, with commas between.
    arguments: str


def sim(files: Inputs, scale: int) -> Case:
    return Case("sim.run:simulate", f"{files.scenario(30 * scale)} --out {files.out}")


def scenario(files: Inputs, scale: int) -> Case:
    side = _junctions_a_side(scale)
    far = ORIGIN.moved(*[(side - 3) * BLOCK_M] * 2)
    box = f"--bbox {ORIGIN.lon},{ORIGIN.lat},{far.lon},{far.lat}"
    return Case(
        "sim.survey.town:make_scenario", f"{box} --osm {files.roads(side)} --out {files.out}"
    )


def place(files: Inputs, scale: int) -> Case:
    options = f"--nodes {30 * scale} --ignitions 200 --out {files.out}"
    return Case("sim.siting.place:place_nodes", f"{files.scenario(30)} {options}")


def size(files: Inputs, scale: int) -> Case:
    return Case("sim.sizing:size", f"{files.sun(scale)} --plot {files.out}.png")


def sweep(files: Inputs, scale: int) -> Case:
    options = f"--seeds {2 * scale} --processes 1 --until-confirmed --out {files.out}"
    return Case("sim.sweep.runs:run_sweep", f"{files.scenario(9)} {options}")


def evacuate(files: Inputs, scale: int) -> Case:
    side = _junctions_a_side(scale)
    tables = f"--origins {files.sites(2000 * scale, side * BLOCK_M)} --exits {files.exits(side)}"
    arguments = f"{files.roads(side)} {tables} --out {files.out}"
    return Case("agents.evacuation.plan:plan_evacuation", arguments)


def faults(files: Inputs, scale: int) -> Case:
    return Case("", f"--runs {2 * scale} --processes 1")


def init(files: Inputs, scale: int) -> Case:
    arguments = f"{files.sites(30 * scale)} --mqtt 127.0.0.1 --out {files.out}"
    return Case("agents.deploy.provision:provision", arguments)


def alert(files: Inputs, scale: int) -> Case:
    return Case("agents.warning.reading:read_alerts", f"read {files.alert(100 * scale)}")


def route(files: Inputs, scale: int) -> Case:
    side_m = 4000 * math.sqrt(scale)
    start, goal = ORIGIN.moved(-200, -200), ORIGIN.moved(side_m + 200, side_m + 200)
    ends = f"--from {start.lat},{start.lon} --to {goal.lat},{goal.lon}"
    zones = files.circles(200 * scale, side_m)
    return Case("agents.drone.routing:plan_route", f"--zones {zones} {ends}")


def forecast(files: Inputs, scale: int) -> Case:
    calls = "agents.drone.forecast.Forecaster:__init__,agents.drone.forecast.Forecaster:predict"
    return Case(calls, str(files.events(50_000 * scale)))


def detect(files: Inputs, scale: int) -> Case:
    return Case("models.replay:replay", str(files.log(43_200 * scale)))


def impute(files: Inputs, scale: int) -> Case:
    tables = f"{files.stations(50 * scale)} --stations {files.sites(50 * scale)}"
    return Case("models.imputation.fill:impute", f"{tables} --out {files.out}.csv")


def mine(files: Inputs, scale: int) -> Case:
    arguments = f"{files.sequences(10_000 * scale)} --min-count {200 * scale}"
    return Case("models.patterns.miner:mine", arguments)


def train(files: Inputs, scale: int) -> Case:
    arguments = f"{files.log(43_200 * scale)} --steps 20 --out {files.out}"
    return Case("models.training.train:train", arguments)


def _junctions_a_side(scale: int) -> int:
    return round(32 * math.sqrt(scale))


CASES = (
    *(sim, scenario, place, size, sweep, evacuate, faults, init),
    *(alert, route, forecast, detect, impute, mine, train),
)


def measured(name: str, scale: int, case: Case) -> Iterator[Figure]:
    label = f"{name.replace(' ', '_')}_x{scale}"
    calls = ",".join(f"tocsin.{call}" for call in case.calls.split(",") if call)
    arguments = (*name.split(), *case.arguments.split())
    cpu_s, call_s, peak_mib = in_fresh_process("bench.probes.command", calls, *arguments)
    print(f"{label}: {cpu_s:.2f} s, call {call_s:.2f} s, {peak_mib:.0f} MiB", file=sys.stderr)
    yield Figure(f"{label}_cpu_s", cpu_s, "measured")
    if calls:
        yield Figure(f"{label}_call_cpu_s", call_s, "measured")
    yield Figure(f"{label}_peak_mib", peak_mib, "measured")


def scaled(names: list[str]) -> Iterator[Figure]:
    for make in CASES:
        for scale in SCALES if make.__name__ in names else ():
            with TemporaryDirectory() as folder:
                case = make(Inputs(Path(folder)), scale)
                yield from measured(make.__name__, scale, case)


def errands(scale: int) -> Iterator[Figure]:
    """What installers and operators type, beside one running node of the network."""
    os.environ["TOCSIN_PASSPHRASE"] = "only for this benchmark"
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        town, key, files = f"{folder}/town", f"--key {folder}/ann.key", Inputs(Path(folder))
        node, changes = f"{town}/site-0/node.yaml", files.yaml({"sampling": {"calm_s": 120}})
        made = f"init {files.sites(30 * scale)} --simulated --mqtt 127.0.0.1 --port {broker.port}"
        in_fresh_process("bench.probes.command", "", *made.split(), "--out", town)
        typed = {
            "check": f"{town}/site-1/node.yaml --listen-s 5",
            "export": f"--out {files.out}",
            "status": node,
            "mesh operator": f"{town} ann {key} --via {node}",
            "alert send": f"evacuate --number 1 --area Ridge --at 39,-121 {key} --via {node}",
            "road": f"close 39,-121 --roads {files.roads(32)} {key} --via {node}",
            "feedback": f"site-2 --pm25 180 {key} --via {node}",
            "observe": f"{node} road_blocked --at 39,-121",
            "mesh rekey": f"{town} --retire site-1 --via {node}",
            "update": f"{town} --config {changes} --via {node}",
        }
        with subprocess.Popen([*TOCSIN, "node", node], stderr=subprocess.PIPE) as running:
            try:
                assert running.stderr and running.stderr.readline()
                for name, arguments in typed.items():
                    yield from measured(name, scale, Case("", arguments))
            finally:
                running.terminate()


def help_s() -> float:
    began_s = time.perf_counter()
    subprocess.run([*TOCSIN, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began_s


def main() -> None:
    names = sys.argv[1:] or [*(make.__name__ for make in CASES), "errands"]
    compile_tocsin()
    helped = Figure("help_s", median(help_s() for _ in range(9)), "measured", at_most=0.15)
    typed = (figure for scale in SCALES if "errands" in names for figure in errands(scale))
    publish([helped, *scaled(names), *typed])


if __name__ == "__main__":
    main()

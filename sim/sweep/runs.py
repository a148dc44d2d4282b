"""Every seed, with every ignition, under every combination of settings."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from tocsin import __version__
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.sim.draft import Draft
from tocsin.sim.ignitions import Ignition, Threat
from tocsin.sim.jobs import Lost, run_jobs
from tocsin.sim.run import simulate
from tocsin.sim.sweep.journal import open_journal

JOURNAL = "runs.jsonl"
RUNS_MAX, COMBINATIONS_MAX = 100_000, 1000
SEED_STRIDE = (
    1_000_000  # Each ignition has seeds of its own, or all would share one wind's meander.
)


class Run(NamedTuple):
    draft: Draft
    settings: Mapping[str, Any]
    ignition: Ignition | None
    seed: int
    until_confirmed: bool


@dataclass(frozen=True)
class Sweep:
    groups: list[list[tuple[Run, dict[str, Any] | None]]]  # By settings. None if a run was lost.
    drawn: bool  # Whether the ignitions are a sample, so that the runs of each one are alike.
    resumed: int
    unused: int  # Stored runs of another scenario, other files or other options.


def run_sweep(
    draft: Draft,
    out: Path | str,
    seeds: int = 10,
    ignitions: int | Sequence[Place] = 0,
    settings: Mapping[str, Sequence[Any]] | None = None,
    until_confirmed: bool = False,
    processes: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Sweep:
    """`ignitions` are places, or how many to draw by threat. With none, the scenario's fires burn.

    Runs that `out` holds already are not repeated.
    """
    out = Path(out)
    settings = settings or {}
    combinations = math.prod(map(len, settings.values()))
    count = ignitions if isinstance(ignitions, int) else len(ignitions)
    if combinations > COMBINATIONS_MAX or not 0 < combinations * seeds * max(count, 1) <= RUNS_MAX:
        raise InputError(f"sweep 1 to {RUNS_MAX:,} runs, of {COMBINATIONS_MAX:,} settings at most")
    choices = [dict(zip(settings, values, strict=True)) for values in product(*settings.values())]
    scenario = draft.scenario
    fingerprints = [_fingerprint(draft, choice) for choice in choices]
    fires: Sequence[Ignition | None] = [None]
    if not isinstance(ignitions, int):
        fires = [Ignition(place) for place in ignitions]
    elif ignitions:
        fires = list(islice(Threat(scenario).ignitions("sweep"), ignitions))

    groups = [
        {
            _key(fingerprint, run): run
            for number, fire in enumerate(fires)
            for seed in range(seeds)
            for run in [Run(draft, choice, fire, seed + number * SEED_STRIDE, until_confirmed)]
        }
        for choice, fingerprint in zip(choices, fingerprints, strict=True)
    ]
    runs = {key: run for group in groups for key, run in group.items()}
    out.mkdir(parents=True, exist_ok=True)
    with open_journal(out / JOURNAL) as journal:
        due = [key for key in runs if key not in journal.results]
        resumed = len(runs) - len(due)
        unused = len(journal.results) - resumed
        progress(resumed / len(runs))
        ended = run_jobs(measure, [runs[key] for key in due], processes, scheduler)
        for done, (index, result) in enumerate(ended, start=resumed + 1):
            if not isinstance(result, Lost):
                journal.add(due[index], result)
            progress(done / len(runs))
    results = [[(run, journal.results.get(key)) for key, run in group.items()] for group in groups]
    return Sweep(results, isinstance(ignitions, int) and count > 0, resumed, unused)


def measure(run: Run) -> dict[str, Any]:
    """One simulation's figures, and its trace."""
    fire = run.ignition.changes(run.draft.scenario) if run.ignition else {}
    scenario = run.draft.changed(fire).changed(run.settings).scenario
    if run.until_confirmed:
        scenario = replace(scenario, people=None)
    try:
        summary = simulate(scenario, run.seed, until_confirmed=run.until_confirmed).summary
    except InputError as error:
        where = "".join(f", {key} {value}" for key, value in {**fire, **run.settings}.items())
        raise InputError(f"{run.draft.path}{where}: {error}") from None
    for name, part in list(summary.items()):
        summary |= {f"{name}.{k}": v for k, v in part.items()} if isinstance(part, dict) else {}
    left_out = {"scenario", "seed", *["all_informed_s"] * run.until_confirmed}
    return {
        k: v for k, v in summary.items() if k not in left_out and not isinstance(v, dict | list)
    }


def _fingerprint(draft: Draft, choice: Mapping[str, Any]) -> str:
    try:
        return draft.changed(choice).fingerprint()
    except InputError as error:
        where = ", ".join(f"{key}={value}" for key, value in choice.items())
        raise InputError(f"with {where}: {error}" if where else str(error)) from None


def _key(fingerprint: str, run: Run) -> str:
    # Settings outrank an ignition's wind, so which keys were set counts too.
    inputs = (__version__, fingerprint, sorted(run.settings), *run[2:])
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]

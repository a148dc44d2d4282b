"""One run: a quiet start, a storm of faults, a healed network, and the checks."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tocsin.agents.config import StorageSettings
from tocsin.comms.airtime import WINDOW_S
from tocsin.comms.consensus import ConsensusSettings
from tocsin.power.sampling import SamplingSettings
from tocsin.runtime.messages import Report
from tocsin.sim.faults.audit import Audit, Check, Violation
from tocsin.sim.faults.plan import Mishap, Plan, draw
from tocsin.sim.faults.recovery import Recovery
from tocsin.sim.faults.storm import HEAL_S, Storm
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.harness import Testbed
from tocsin.sim.jobs import Lost, run_jobs
from tocsin.sim.radio import RadioSettings

LOOK_S = 60.0
TABLES_EVERY_S = 660.0
RECOVERY_S = 1800.0  # And an hour more where the storm may have used up a node's airtime.
SAMPLES_MAX = 20  # So few that a run reaches the bound.


class Run(NamedTuple):
    plan: Plan
    violations: list[Violation]
    timeline: list[tuple[float, str]]
    struck: dict[str, int]
    checked: dict[Check, int]
    recovered_s: float  # After the healing.
    forgotten_overruns: int  # Frames past the duty cycle, counting airtime that rollbacks erased.
    trace_sha256: str
    cpu_s: float


def run(seed: int) -> Run:
    plan, began_s = draw(seed), time.process_time()
    with _testbed(plan) as bed:
        network, audit = bed.network, Audit(bed)
        storm = Storm(bed, plan, audit)
        while network.now_s < HEAL_S:
            network.run_until(min(network.now_s + TABLES_EVERY_S, HEAL_S))
            audit.check_tables()
        network.loop.call_soon(storm.heal)
        network.run_until(HEAL_S + 1)
        recovered_s = _recover(bed, audit)
        audit.check_tables()
        audit.check_airtime()
        for probe in bed:
            audit.check_disk(probe)
        for crash in network.crashes:
            audit.fail(Check.CRASH, repr(crash))
        truth = audit.truth
        seen = (truth.timeline, dict(truth.struck), dict(+audit.checked), recovered_s)
        cost = (audit.forgotten_overruns, network.trace_sha256, time.process_time() - began_s)
        return Run(plan, audit.violations, *seen, *cost)


def campaign(seeds: Sequence[int], processes: int | None = None) -> Iterator[Run]:
    """In the order that they end. With several processes, see `run_jobs` on `__main__`."""
    if processes == 1 or len(seeds) == 1:
        yield from map(run, seeds)
        return
    for index, result in run_jobs(run, seeds, processes):
        if isinstance(result, Lost):
            raise RuntimeError(f"seed {seeds[index]} killed each process that ran it")
        yield result


def summarise(runs: Sequence[Run]) -> dict[str, Any]:
    """Ready to print as JSON. `struck` and `checked` count runs."""
    broken = [
        {"seed": run.plan.seed, "at_s": round(at_s), "check": check, "what": what}
        for run in sorted(runs, key=lambda run: run.plan.seed)
        for at_s, check, what in run.violations
    ]
    checks = [check for check in Check if check is not Check.CRASH]
    return {
        "runs": len(runs),
        "violations": len(broken),
        "broken": broken,
        "struck": {mishap: sum(mishap in run.struck for run in runs) for mishap in Mishap},
        "checked": {check: sum(check in run.checked for run in runs) for check in checks},
        "forgotten_overruns": sum(run.forgotten_overruns > 0 for run in runs),
    }


def _recover(bed: Testbed, audit: Audit) -> float:
    network, recovery = bed.network, Recovery(bed, audit)
    unmet = recovery.unmet()
    audit.checked.update(unmet.keys())
    deadline_s = HEAL_S + _allowed_s(bed)
    while unmet and network.now_s < deadline_s:
        if recovery.outliving():  # It lapses within its lifetime of being received.
            deadline_s = max(
                deadline_s, min(network.now_s, HEAL_S + Report.lifetime_s) + 2 * LOOK_S
            )
        network.run_until(network.now_s + LOOK_S)
        unmet = recovery.unmet()
    if not unmet:
        audit.truth.timeline.append((network.now_s, "connected survivors agree"))
    for check, what in unmet.items():
        audit.fail(check, what)
    return network.now_s - HEAL_S


def _allowed_s(bed: Testbed) -> float:
    tight = bed.network.channel.settings.duty_cycle_allowed < 0.1
    return RECOVERY_S + WINDOW_S * tight


def _testbed(plan: Plan) -> Testbed:
    return Testbed(
        nodes=plan.positions_m,
        seed=plan.seed,
        radio=RadioSettings(
            frequency_mhz=plan.frequency_mhz, spreading_factor=plan.spreading_factor
        ),
        hardware=HardwareSettings(rtc=plan.rtc),
        keep_messages=False,
        sampling=SamplingSettings(fastest_s=60),
        consensus=ConsensusSettings(wildfire_radius_m=plan.radius_m),
        storage=StorageSettings(samples_max=SAMPLES_MAX),
    )

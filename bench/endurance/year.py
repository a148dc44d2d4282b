"""Three full nodes through a year of alarms, answers and power cuts: `year DAYS`."""

import gc
import json
import sys
from random import Random
from typing import NamedTuple

import psutil

from tocsin.agents.config import StorageSettings
from tocsin.comms.answers import acknowledge, dismiss
from tocsin.comms.keys import Role
from tocsin.comms.operators import Operator
from tocsin.power.sampling import SamplingSettings
from tocsin.runtime.messages import Hazard, Level, Report, Signed
from tocsin.sim.desk import CLEAN_AIR, PLUME
from tocsin.sim.harness import ORIGIN, Testbed

SAMPLES_MAX = 10_000  # The default takes years to fill. This takes a month.


class Usage(NamedTuple):
    """Of all three nodes."""

    day: int
    confirmed: int  # Alarms so far.
    heap_blocks: int
    resident_bytes: int
    disk_bytes: int  # Without the history of alerts, which has room for years.
    history_bytes: int


def live(days: int, readings: int = 12) -> list[Usage]:
    """The first node is never rebooted, so nothing hides a leak."""
    random, usages, confirmed = Random(0), [], 0
    with Testbed(
        nodes=3,
        keep_messages=False,
        sampling=SamplingSettings(fastest_s=60, calm_s=300),
        storage=StorageSettings(flush_s=900, samples_max=SAMPLES_MAX),
    ) as bed:
        operator = Operator.of(bed.network.authority.enrol("operator", ORIGIN, Role.OPERATOR))
        for day in range(1, days + 1):
            for half in (0.5, 0.0):
                confirmed += _alarm(bed, operator, random)
                bed.network.run_until((day - half) * 86_400)
            if day * readings % days < readings:
                usages.append(_usage(bed, day, confirmed))
    return usages


def _alarm(bed: Testbed, operator: Operator, random: Random) -> bool:
    bed.run(hours=random.uniform(1, 8))
    for probe in bed:
        probe.air |= PLUME
    bed.run(minutes=15)
    node, rebooted = bed[0].station.node, bed[random.choice((1, 2))]
    assert node, "its battery never runs out"
    alarms = [verdict for verdict in bed[0].hazards if verdict.level is Level.CONFIRMED]
    if alarms:
        seen = [s for s in node.bus.recall(Report) if s.message.hazard is Hazard.WILDFIRE]
        answers = [acknowledge(alarms[0]), *dismiss(seen)]
        bed[0].publish(Signed(operator.sign_all(answers, int(bed.network.now_s))))
    for probe in bed:
        probe.air |= CLEAN_AIR
    rebooted.power_off()
    bed.run(minutes=random.uniform(0, 30))
    rebooted.power_on()
    return bool(alarms)


def _usage(bed: Testbed, day: int, confirmed: int) -> Usage:
    disk_bytes = history_bytes = 0
    for probe in bed:
        probe.station.radio.sent.clear()  # The simulator's own log.
        query = "SELECT total(pgsize) FROM dbstat WHERE name = 'alerts'"
        history_bytes += int(probe.station.disk.execute(query).fetchone()[0])
        disk_bytes += len(probe.station.disk.serialize())
    gc.collect()
    memory = sys.getallocatedblocks(), psutil.Process().memory_info().rss
    return Usage(day, confirmed, *memory, disk_bytes - history_bytes, history_bytes)


if __name__ == "__main__":
    print(json.dumps(live(int(sys.argv[1]))))

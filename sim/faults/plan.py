"""What one seed means: a small network, and what befalls it when."""

import math
from enum import StrEnum
from random import Random
from typing import NamedTuple

QUIET_S = 600.0  # Nodes meet their neighbours, and learn their usual air.
STORM_S = 2700.0
# Frequency in MHz, spreading factor and spacing in metres, with duty cycles of 10, 1 and 0.1%.
BANDS = ((906.875, 11, 550.0), (906.875, 11, 550.0), (868.1, 11, 550.0), (868.9, 7, 300.0))


class Mishap(StrEnum):
    FIRE = "fire"
    ANSWER = "operator's answer"
    BURN = "clustered burn"
    PARTITION = "partition"
    PACKET_LOSS = "packet loss"
    CLOCK_JUMP = "clock jump"
    REBOOT = "reboot"
    TORN_WRITE = "torn write"
    ROLLBACK = "disk rollback"
    FULL_DISK = "full disk"
    FLAT_BATTERY = "flat battery"
    LYING_SENSOR = "lying sensor"
    THEFT = "stolen node"


class Step(NamedTuple):
    at_s: float
    mishap: Mishap
    node: int
    for_s: float


class Plan(NamedTuple):
    seed: int
    layout: str
    positions_m: list[tuple[float, float]]
    frequency_mhz: float
    spreading_factor: int
    rtc: bool
    radius_m: float  # Within which reports speak of one fire.
    steps: list[Step]


def draw(seed: int) -> Plan:
    random = Random(f"{seed} plan")
    count, layout = random.randint(4, 8), random.choice(("line", "grid", "ring", "scatter"))
    frequency_mhz, spreading_factor, spacing_m = random.choice(BANDS)
    positions_m = [(spacing_m * x, spacing_m * y) for x, y in _lay_out(layout, count, random)]
    rtc, radius_m = random.random() < 0.7, spacing_m * random.choice((1.5, 3.0))
    # With no fire, a lone liar is all that there is to confirm. Leaving some mishaps out lets
    # others bite that they would have hidden.
    mishaps = [mishap for mishap in Mishap if random.random() < 0.75]
    once = (Mishap.FIRE, Mishap.BURN, Mishap.LYING_SENSOR, Mishap.THEFT)
    unlucky = random.randrange(count)  # Faults of one node meet far more often than by chance.
    steps = [
        Step(
            QUIET_S + random.uniform(0, STORM_S * (0.3 if mishap is Mishap.FIRE else 0.9)),
            mishap,
            unlucky
            if mishap not in once[1:] and random.random() < 0.5
            else random.randrange(count),
            random.uniform(60, STORM_S * 0.6),
        )
        for mishap in mishaps
        for _ in range(1 if mishap in once else random.randint(1, 2))
    ]
    network = (layout, positions_m, frequency_mhz, spreading_factor, rtc, radius_m)
    return Plan(seed, *network, sorted(steps))


def _lay_out(layout: str, count: int, random: Random) -> list[tuple[float, float]]:
    """In units of the spacing."""
    if layout == "line":
        return [(i, 0) for i in range(count)]
    if layout == "grid":
        return [(i % 3, i // 3) for i in range(count)]
    if layout == "ring":
        radius, turn = count / math.tau, math.tau / count
        return [(radius * math.cos(i * turn), radius * math.sin(i * turn)) for i in range(count)]
    side = math.sqrt(count)
    return [(random.uniform(0, side), random.uniform(0, side)) for _ in range(count)]

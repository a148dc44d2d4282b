"""When a halting node wakes: with everybody at each meeting, and in turns between meetings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tocsin.power.settings import SLEEP_MAX_S, PowerSettings
from tocsin.runtime.geo import Place

TURNS = (-0.125, 0.375, -0.375, 0.125)  # Shifts, in periods. Each is far from those before it.
SENTINEL_SHARE = 2 / 3  # Of the energy. The rest wakes the computer for meetings.
SENTINEL_FASTEST_S = 60.0


class Halt(NamedTuple):
    until_s: float  # On the mesh's clock: when the node should be listening again.
    sentinel_interval_s: float | None = None


def plan_halt(
    settings: PowerSettings,
    period_s: float,
    turn: float,
    clock_s: float,
    sentinel_sample_j: float | None = None,
) -> Halt:
    """Spend what one wake in each `period_s` would cost, on wakes or on a sentinel's samples."""
    if sentinel_sample_j is None:
        return Halt(next_wake_s(settings, period_s, turn, clock_s))
    own_period_s = min(max(period_s / (1 - SENTINEL_SHARE), settings.meet_s), SLEEP_MAX_S)
    left_w = settings.wake_j * (1 / period_s - 1 / own_period_s)
    interval_s = sentinel_sample_j / max(left_w, sentinel_sample_j / SLEEP_MAX_S, 1e-9)
    until_s = next_wake_s(settings, own_period_s, turn, clock_s)
    return Halt(until_s, max(interval_s, SENTINEL_FASTEST_S))


def next_wake_s(settings: PowerSettings, period_s: float, turn: float, clock_s: float) -> float:
    """The next meeting or turn that is worth halting for, at most two hours away."""
    meet_s, soonest_s = settings.meet_s, clock_s + settings.wake_s / 2
    if period_s > meet_s:  # Every second or fourth meeting, so that the frugal still meet.
        doublings = min(
            math.ceil(math.log2(period_s / meet_s)), int(math.log2(SLEEP_MAX_S / meet_s))
        )
        cycle_s = meet_s * (1 << doublings)
        return (clock_s // cycle_s + 1) * cycle_s
    met_s = clock_s // meet_s * meet_s
    wakes = int(meet_s / period_s)
    step_s = meet_s / wakes
    soonest_s = max(soonest_s, clock_s + step_s / 2 - settings.wake_s / 2)
    number = max(math.ceil((soonest_s - met_s) / step_s - turn), 1)
    return met_s + ((number + turn) * step_s if number < wakes else meet_s)


def turn_of(places: Iterable[Place]) -> float:
    """The last place's turn. Each takes the turn least used near it, so newcomers move nobody."""
    taken: list[list[Place]] = [[] for _ in TURNS]
    number = 0
    for place in places:
        crowding = [sum((1 + place.distance_m(p)) ** -2 for p in others) for others in taken]
        number = crowding.index(min(crowding))
        taken[number].append(place)
    return TURNS[number]

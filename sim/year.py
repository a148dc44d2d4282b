"""One node's energy through a year: the real policy, on the simulator's panel and battery."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np

from tocsin.power.gauge import GaugeReading
from tocsin.power.manager import PowerPolicy
from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import PowerSettings
from tocsin.power.watch import TURNS, plan_halt
from tocsin.runtime.messages import Posture
from tocsin.sim.hardware import RESTART_CHARGE, SENTINEL_W, HardwareSettings, Supply
from tocsin.sim.sensor import AWAKE_W, WARM_UP_S
from tocsin.sim.solar import SolarYear

OFF_STEP_S = 600.0
REVIEW_EVERY_S = 10 * 86_400.0
SENTINEL_SAMPLE_J = AWAKE_W * WARM_UP_S


class Step(NamedTuple):
    """What a node does from one decision to the next."""

    length_s: float
    awake_s: float  # The rest of the time it is halted.
    reading_interval_s: float
    sentinel_w: float = 0.0


# Called just after a reading, with the gauge and the time.
type Strategy = Callable[[Callable[[], GaugeReading], float], Step]


@dataclass
class Outcome:
    """The lists have one item for each hour, in the order of the calendar."""

    month: list[int]
    stored_wh: list[float] = field(default_factory=list)
    delay_s: list[float] = field(default_factory=list)  # From a random onset to the next reading.
    brownouts: int = 0
    cold_cutoffs: int = 0
    longest_sleep_s: float = 0.0

    def mean_delay_s(self, months: Sequence[int] = range(1, 13)) -> float:
        return float(np.mean(self.delay_s, where=np.isin(self.month, months)))

    def reserve_intact(self, reserve_wh: float) -> float:
        return float(np.mean(np.array(self.stored_wh) >= reserve_wh))


class NodeStrategy:
    """What a node's power and watch agents do in calm.

    `decide_every_s` lets one decision stand for several wakes, which is quicker to simulate.
    """

    def __init__(
        self,
        power: PowerSettings,
        sampling: SamplingSettings,
        hardware: HardwareSettings,
        decide_every_s: float = 0.0,
    ) -> None:
        self.policy = PowerPolicy(power, sentinel=hardware.waker == "sentinel")
        self._calm_s = sampling.calm_s
        self._waker = hardware.waker
        self._decide_every_s = decide_every_s
        self._halted_s = 0.0

    def __call__(self, read_gauge: Callable[[], GaugeReading], now_s: float) -> Step:
        policy, power = self.policy, self.policy.settings
        policy.observe(read_gauge(), now_s, self._halted_s)
        period_s = policy.choose_period_s(Posture.MONITORING)
        if period_s is None or self._waker == "none":
            self._halted_s = 0.0
            length_s = max(self._calm_s, self._decide_every_s)
            return Step(length_s, length_s, self._calm_s)
        sample_j = SENTINEL_SAMPLE_J if self._waker == "sentinel" else None
        until_s, wakes, sentinel_s = now_s, 0, None
        while until_s - now_s <= self._decide_every_s - power.wake_s or not wakes:
            until_s, sentinel_s = plan_halt(power, period_s, TURNS[0], until_s + 1e-3, sample_j)
            wakes += 1
        awake_s = wakes * power.wake_s
        length_s = max(until_s - now_s, awake_s)
        self._halted_s = length_s - awake_s
        if sentinel_s is None:
            return Step(length_s, awake_s, length_s / wakes)
        sentinel_w = SENTINEL_W + SENTINEL_SAMPLE_J / sentinel_s
        return Step(length_s, awake_s, min(sentinel_s, length_s / wakes), sentinel_w)


def first_hour(year: SolarYear) -> int:
    """A run starts in the sunniest month and wraps round, so that no winter begins on a gift."""
    return int(np.convolve(year.sunlight_w_m2, np.ones(30 * 24), "same").argmax()) // 24 * 24


def run_year(
    year: SolarYear,
    power: PowerSettings,
    hardware: HardwareSettings,
    strategy: Strategy,
    hopeless: Callable[[Outcome], bool] = lambda so_far: False,
) -> Outcome:
    """It ends early once `hopeless`. In that outcome, the hours still to come are perfect."""
    hours = len(year.month)
    first = first_hour(year)
    supply, waits = Supply(hardware, power.battery, Random(0)), _Waits(hours)
    outcome = Outcome(year.month, [math.inf] * hours)
    now_s, review_s, next_hour, off, flat = 0.0, REVIEW_EVERY_S, 0, False, False

    def spend(watts: float, length_s: float) -> None:
        nonlocal now_s, next_hour
        supply.draw("node", watts, now_s)
        now_s += length_s
        while next_hour * 3600 <= now_s and next_hour < hours:
            hour = (first + next_hour) % hours
            supply.expose(year.sunlight_w_m2[hour], year.temperature_c[hour], next_hour * 3600)
            outcome.stored_wh[hour] = supply.stored_wh
            next_hour += 1

    spend(power.awake_w, 0.0)
    while now_s < hours * 3600:
        if now_s >= review_s:
            review_s, outcome.delay_s = now_s + REVIEW_EVERY_S, waits.mean_s(first)
            if hopeless(outcome):
                return outcome
        supply.draw("node", power.awake_w, now_s)
        was_flat, flat = flat, supply.charge < RESTART_CHARGE if off else supply.stored_wh <= 0
        if flat or supply.too_cold:
            outcome.brownouts += flat and not was_flat
            outcome.cold_cutoffs += not flat and not off
            off = True
            spend(0.0, OFF_STEP_S)
            continue
        off, step = False, strategy(lambda: supply.read_gauge(now_s), now_s)
        waits.add(now_s, step)
        outcome.longest_sleep_s = max(outcome.longest_sleep_s, step.length_s - step.awake_s)
        if step.awake_s < step.length_s:
            spend(power.halted_w + step.sentinel_w, step.length_s - step.awake_s)
        spend(power.awake_w, step.awake_s)
    waits.add(now_s, Step(0.0, 0.0, 0.0))
    outcome.delay_s = waits.mean_s(first)
    return outcome


class _Waits:
    """The wait for the next reading, integrated over every moment at which a fire might start."""

    def __init__(self, hours: int) -> None:
        self._hours = hours
        self._times_s, self._totals_s2 = [0.0], [0.0]

    def add(self, now_s: float, step: Step) -> None:
        if (outage_s := now_s - self._times_s[-1]) > 1:
            self._extend(outage_s, outage_s)
        self._extend(step.length_s, step.reading_interval_s)

    def mean_s(self, first_hour: int) -> list[float]:
        """For each hour of the calendar."""
        totals_s2 = np.interp(np.arange(self._hours + 1) * 3600, self._times_s, self._totals_s2)
        means_s: list[float] = np.roll(np.diff(totals_s2) / 3600, first_hour).tolist()
        return means_s

    def _extend(self, length_s: float, interval_s: float) -> None:
        self._times_s.append(self._times_s[-1] + length_s)
        self._totals_s2.append(self._totals_s2[-1] + length_s * interval_s / 2)

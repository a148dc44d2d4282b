"""How often to sample: at once faster when something stirs, gradually slower in calm."""

import math
from collections.abc import Iterator

from tocsin.runtime.messages import Mode
from tocsin.runtime.settings import Interval, Positive, Problem, Section

EASING = 1.25  # The most that one calm sample lengthens the interval.
STRETCH = {Mode.NORMAL: 1.0, Mode.LOW: 2.0, Mode.ULTRA_LOW: 4.0}


class SamplingSettings(Section, frozen=True):
    fastest_s: Interval = 15.0
    calm_s: Positive = 120.0
    slowest_s: Positive = 300.0  # However empty the battery, a fire must still be sensed.

    def problems(self) -> Iterator[Problem]:
        if self.fastest_s > self.calm_s:
            what = f"{self.calm_s:g} s is shorter than fastest_s"
            yield Problem("calm_s", what, f"set fastest_s to {self.calm_s:g} or less")


def next_interval_s(
    settings: SamplingSettings,
    interval_s: float,
    interest: float,
    mode: Mode,
    sample_j: float,
    budget_w: float | None,
) -> float:
    """`interest` runs from 0 in calm to 1 for novelty or an alarm nearby."""
    calm_s, fastest_s = settings.calm_s * STRETCH[mode], settings.fastest_s * STRETCH[mode]
    if budget_w is not None and sample_j:
        calm_s = max(calm_s, sample_j / budget_w if budget_w else math.inf)
    calm_s = min(calm_s, max(settings.slowest_s, settings.calm_s))
    fastest_s = min(fastest_s, calm_s)
    wanted_s: float = calm_s * (fastest_s / calm_s) ** min(max(interest, 0.0), 1.0)
    return min(wanted_s, interval_s * EASING)

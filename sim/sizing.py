"""The smallest panel and battery that give a site the wanted coverage, by running its year."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from tocsin.power.manager import GAUGE_MARGIN
from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import PowerSettings
from tocsin.runtime.errors import InputError
from tocsin.runtime.settings import Fraction, Positive, Section
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.solar import SolarYear
from tocsin.sim.year import NodeStrategy, Outcome, run_year

PANELS_W: Sequence[float] = (2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200)
BATTERIES_WH = (20, 32, 48, 64, 96, 128, 192, 256, 384, 640, 1280)
RESERVE_INTACT = 0.99
DECIDE_EVERY_S = 3600.0
START_WH = 30.0


class Profile(Section, frozen=True):
    """The hardware to size. The defaults describe the reference kit."""

    version: Literal[1] = 1
    power: PowerSettings = PowerSettings()
    sampling: SamplingSettings = SamplingSettings()
    waker: Literal["none", "timer", "sentinel"] = "timer"
    panel_efficiency: Fraction = 0.7
    price_per_panel_w: Positive = 1.5  # Only their ratio matters.
    price_per_battery_wh: Positive = 0.5


class Design(NamedTuple):
    panel_w: float
    battery_wh: float
    price: float
    coverage: float
    outcome: Outcome


def size(
    year: SolarYear,
    profile: Profile,
    coverage: float = 0.99,
    every_s: float = 600.0,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Design]:
    """The smallest panel for each battery that helps, cheapest design first.

    A design never browns out, keeps its reserve, and reads its sensors at least once in `every_s`
    in a share `coverage` of the year's hours.
    """
    if every_s < profile.sampling.calm_s:
        calm_s = profile.sampling.calm_s
        raise InputError(
            f"this node reads only every {calm_s:g} s; lower sampling.calm_s in the profile"
        )
    trials, designs, panels_w = _Trials(year, profile, coverage, every_s), [], PANELS_W
    batteries_wh = [wh for wh in BATTERIES_WH if 0.8 * wh > profile.power.reserve_wh]
    # A larger battery is worth its price only with a smaller panel than the last one needed.
    for number, battery_wh in enumerate(batteries_wh, start=1):
        if panels_w and (design := trials.smallest(panels_w, battery_wh)):
            designs.append(design)
            panels_w = panels_w[: panels_w.index(design.panel_w)]
        progress(number / len(batteries_wh))
    if not designs:
        raise InputError(
            f"nothing up to {PANELS_W[-1]} W and {BATTERIES_WH[-1]} Wh is enough (best coverage "
            f"{trials.best_coverage:.1%}); ask for less, or keep the battery out of the cold"
        )
    return sorted(designs, key=lambda design: design.price)


class _Trials:
    def __init__(self, year: SolarYear, profile: Profile, coverage: float, every_s: float) -> None:
        self.best_coverage = 0.0  # With the largest panel.
        self._year, self._profile, self._coverage, self._every_s = year, profile, coverage, every_s

    def smallest(self, panels_w: Sequence[float], battery_wh: float) -> Design | None:
        """With the first of these panels that is enough. A larger one never hurts."""
        passed: list[Design] = []

        def suffices(panel_w: float) -> bool:
            design = self._run(panel_w, battery_wh)
            if enough := not self._falls_short(design.outcome):
                passed.append(design)
            return enough

        if not suffices(panels_w[-1]):
            return None
        bisect_left(panels_w[:-1], True, key=suffices)
        return passed[-1]

    def _run(self, panel_w: float, battery_wh: float) -> Design:
        profile, power = self._profile, self._profile.power
        power = replace(power, battery=replace(power.battery, capacity_wh=battery_wh))
        # Little above the reserve: a large battery must not pass on the charge that it came with.
        charge = min((power.reserve_wh + START_WH) / battery_wh + GAUGE_MARGIN, 0.9)
        hardware = HardwareSettings(panel_w, profile.panel_efficiency, charge, waker=profile.waker)
        strategy = NodeStrategy(power, profile.sampling, hardware, DECIDE_EVERY_S)
        if panel_w == PANELS_W[-1]:  # To the end: if nothing is enough, say how near it came.
            outcome = run_year(self._year, power, hardware, strategy)
            self.best_coverage = max(self.best_coverage, self._covered(outcome))
        else:
            outcome = run_year(self._year, power, hardware, strategy, self._falls_short)
        price = panel_w * profile.price_per_panel_w + battery_wh * profile.price_per_battery_wh
        return Design(panel_w, battery_wh, price, self._covered(outcome), outcome)

    def _covered(self, outcome: Outcome) -> float:
        return float(np.mean(2 * np.array(outcome.delay_s) <= self._every_s * 1.05))

    def _falls_short(self, outcome: Outcome) -> bool:
        return (
            outcome.brownouts > 0
            or outcome.reserve_intact(self._profile.power.reserve_wh) < RESERVE_INTACT
            or self._covered(outcome) < self._coverage
        )

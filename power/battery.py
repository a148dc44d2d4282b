"""What is known of each kind of battery: its voltage curve, temperature limits and life."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise

from tocsin.runtime.settings import Count, Positive, Problem, Section

CHARGE_EFFICIENCY = 0.95


class Chemistry(StrEnum):
    LIFEPO4 = "lifepo4"
    LI_ION = "li_ion"
    LEAD_ACID = "lead_acid"


# Rested volts per cell at each charge. The figures are LibreSolar's firmware defaults.
_CHARGES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_RESTED_V = {
    Chemistry.LIFEPO4: (
        *(2.833, 3.132, 3.177, 3.213, 3.240, 3.262, 3.265),
        *(3.271, 3.283, 3.304, 3.309, 3.314, 3.392),
    ),
    Chemistry.LI_ION: (
        *(2.800, 3.588, 3.684, 3.726, 3.764, 3.803, 3.838),
        *(3.883, 3.962, 4.026, 4.089, 4.135, 4.198),
    ),
    Chemistry.LEAD_ACID: tuple(1.90 + 0.25 * charge for charge in _CHARGES),
}
_CHARGING_C = {Chemistry.LEAD_ACID: (-10.0, 50.0)}
_LITHIUM_CHARGING_C = (0.0, 45.0)
DISCHARGING_MIN_C = -20.0
# Full cycles until a fifth of the capacity is gone: assumptions, which measurement corrects.
_CYCLES = {Chemistry.LIFEPO4: 3000, Chemistry.LI_ION: 500, Chemistry.LEAD_ACID: 400}


class BatterySettings(Section, frozen=True):
    capacity_wh: Positive = 64.0  # When new. One 20 Ah LiFePO4 cell.
    chemistry: Chemistry = Chemistry.LIFEPO4
    cells: Count = 1  # In series.
    curve_v: tuple[Positive, ...] = ()  # Rested volts per cell, in even steps from empty to full.

    def problems(self) -> Iterator[Problem]:
        rising = all(low < high for low, high in pairwise(self.curve_v))
        if self.curve_v and not (rising and len(self.curve_v) > 1):
            yield Problem(
                "curve_v", "needs two or more rising voltages", "list them from empty to full"
            )

    def rested_v(self, charge: float) -> float:
        charges, volts = self._curve()
        return self.cells * _interpolate(charge, charges, volts)

    def charge_at(self, rested_v: float) -> float:
        charges, volts = self._curve()
        return _interpolate(rested_v / self.cells, volts, charges)

    def is_plausible(self, voltage_v: float) -> bool:
        """Whether this battery could show this voltage while it runs a node."""
        volts = self._curve()[1]
        return 0.75 * volts[0] <= voltage_v / self.cells <= 1.25 * volts[-1]

    def may_charge(self, temperature_c: float | None) -> bool:
        coldest_c, hottest_c = _CHARGING_C.get(self.chemistry, _LITHIUM_CHARGING_C)
        return temperature_c is None or coldest_c <= temperature_c <= hottest_c

    @property
    def fade_per_cycle(self) -> float:
        return 0.2 / _CYCLES[self.chemistry]

    def _curve(self) -> tuple[Sequence[float], Sequence[float]]:
        if self.curve_v:
            steps = len(self.curve_v) - 1
            return [step / steps for step in range(steps + 1)], self.curve_v
        return _CHARGES, _RESTED_V[self.chemistry]


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    right = min(max(bisect(xs, x), 1), len(xs) - 1)
    share = (x - xs[right - 1]) / (xs[right] - xs[right - 1])
    return ys[right - 1] + min(max(share, 0.0), 1.0) * (ys[right] - ys[right - 1])

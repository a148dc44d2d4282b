"""How full the battery is: counted energy, pulled towards what its rested voltage says."""

import math
from bisect import bisect
from collections.abc import Sequence
from enum import StrEnum

from tocsin.power.gauge import GaugeReading
from tocsin.runtime.settings import Count, Positive, Section

CHARGE_EFFICIENCY = 0.95
RESTED_C_RATE = 0.03  # Under this share of capacity per hour, the voltage is near its rested value.
VOLTAGE_ERROR_V = 0.015  # Per cell: the converter, temperature and hysteresis together.
VOLTAGE_INDEPENDENT_S = 4 * 3600.0  # That error changes slowly: close readings share it.
COUNTING_VARIANCE_PER_S = 0.03**2 / 86_400
GAP_MAX_S = 1800.0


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


class BatterySettings(Section, frozen=True):
    capacity_wh: Positive = 64.0  # One 20 Ah LiFePO4 cell.
    chemistry: Chemistry = Chemistry.LIFEPO4
    cells: Count = 1  # In series.

    def rested_v(self, charge: float) -> float:
        return self.cells * _interpolate(charge, _CHARGES, _RESTED_V[self.chemistry])

    def charge_at(self, rested_v: float) -> float:
        return _interpolate(rested_v / self.cells, _RESTED_V[self.chemistry], _CHARGES)


class BatteryEstimator:
    """A one-state Kalman filter. Voltage counts for little where the curve is flat."""

    def __init__(self, battery: BatterySettings, state: tuple[float, float, float] | None) -> None:
        self._battery = battery
        self.state = state  # Time, charge and its variance: what to save across a reboot.

    def update(self, reading: GaugeReading, now_s: float) -> float | None:
        """The charge as a fraction, or None if the reading cannot tell."""
        if reading.charge is not None:
            return min(max(reading.charge, 0.0), 1.0)
        if reading.voltage_v is None:
            return None
        battery = self._battery
        error_v = VOLTAGE_ERROR_V * battery.cells
        seen = battery.charge_at(reading.voltage_v)
        low, high = (battery.charge_at(reading.voltage_v + e) for e in (-error_v, error_v))
        seen_variance = max((high - low) / 2, 0.01) ** 2
        rate_per_h = (reading.battery_w or 0.0) / battery.capacity_wh
        if abs(rate_per_h) > RESTED_C_RATE:
            seen_variance += (2 * rate_per_h) ** 2

        then_s, charge, variance = self.state or (-math.inf, seen, seen_variance)
        elapsed_s = now_s - then_s
        # After a gap, or a reading far from the count, the count is what is wrong.
        lost = elapsed_s > GAP_MAX_S or not low - 0.25 <= charge <= high + 0.25
        if lost or reading.battery_w is None:
            charge, variance = seen, seen_variance
        elif elapsed_s > 0:
            charge += rate_per_h * (CHARGE_EFFICIENCY if rate_per_h > 0 else 1) * elapsed_s / 3600
            variance += COUNTING_VARIANCE_PER_S * elapsed_s
            gain = variance / (variance + seen_variance * VOLTAGE_INDEPENDENT_S / elapsed_s)
            charge = min(max(charge + gain * (seen - charge), 0.0), 1.0)
            variance *= 1 - gain
        self.state = (now_s, charge, variance)
        return charge


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    right = min(max(bisect(xs, x), 1), len(xs) - 1)
    share = (x - xs[right - 1]) / (xs[right] - xs[right - 1])
    return ys[right - 1] + min(max(share, 0.0), 1.0) * (ys[right] - ys[right - 1])

"""How full the battery is: counted energy, pulled towards what its rested voltage says."""

import math

import msgspec

from tocsin.power.battery import CHARGE_EFFICIENCY, BatterySettings
from tocsin.power.gauge import GaugeReading

RESTED_C_RATE = 0.03  # Under this share of capacity per hour, the voltage is near its rested value.
VOLTAGE_ERROR_V = 0.015  # Per cell: the converter, temperature and hysteresis together.
VOLTAGE_INDEPENDENT_S = 4 * 3600.0  # That error changes slowly: close readings share it.
COUNTING_VARIANCE_PER_S = 0.03**2 / 86_400
GAP_MAX_S = 3 * 3600.0
LANDMARK_ERROR = 0.03  # Where the voltage alone tells the charge this well, capacity is measured.
LANDMARK_SPAN = 0.6
LANDMARK_AGE_MAX_S = 14 * 86_400.0  # After that, the meter's own offset outweighs the fade.
HEALTH_WEIGHT = 0.3
HEALTH_MIN = 0.3


class ChargeCount(msgspec.Struct):
    """A one-state Kalman filter. Voltage counts for little where the curve is flat."""

    time_s: float = -math.inf
    charge: float = 0.0
    variance: float = 0.0
    health: float = 1.0  # The share of its rated capacity that the battery still has.
    landmark: tuple[float, float] = (-math.inf, 0.0)  # The time and charge of the last one.
    since_landmark_wh: float = 0.0

    def update(
        self, battery: BatterySettings, reading: GaugeReading, mean_w: float | None, now_s: float
    ) -> float | None:
        """The charge as a fraction, or None if the reading cannot tell.

        `mean_w` is what flowed into the battery since the last update, if that is known.
        """
        if reading.charge is not None and 0 <= reading.charge <= 1:
            return reading.charge
        voltage_v = reading.voltage_v
        if voltage_v is None or not battery.is_plausible(voltage_v):
            return None
        error_v = VOLTAGE_ERROR_V * battery.cells
        seen = battery.charge_at(voltage_v)
        low, high = battery.charge_at(voltage_v - error_v), battery.charge_at(voltage_v + error_v)
        seen_variance = max((high - low) / 2, 0.01) ** 2
        rate_per_h = abs(reading.battery_w or 0.0) / battery.capacity_wh
        if rate_per_h > RESTED_C_RATE:
            seen_variance += (2 * rate_per_h) ** 2

        elapsed_s, self.time_s = now_s - self.time_s, now_s
        # After a gap, or a rested reading far from the count, the count is what is wrong.
        astray = rate_per_h <= RESTED_C_RATE and not low - 0.25 <= self.charge <= high + 0.25
        if mean_w is None or elapsed_s > GAP_MAX_S:
            self.landmark, astray = (-math.inf, 0.0), True
        else:
            self._count(battery, mean_w * elapsed_s / 3600)
        if astray:
            self.charge, self.variance = seen, seen_variance
        elif elapsed_s > 0:
            self.variance += COUNTING_VARIANCE_PER_S * elapsed_s
            doubt = seen_variance * VOLTAGE_INDEPENDENT_S / elapsed_s
            gain = self.variance / (self.variance + doubt)
            self.charge = min(max(self.charge + gain * (seen - self.charge), 0.0), 1.0)
            self.variance *= 1 - gain
        if seen_variance <= LANDMARK_ERROR**2:
            self._measure_capacity(battery, seen, now_s)
        return self.charge

    def _count(self, battery: BatterySettings, flowed_wh: float) -> None:
        if flowed_wh > 0:
            flowed_wh *= CHARGE_EFFICIENCY
        else:
            worn = battery.fade_per_cycle * -flowed_wh / battery.capacity_wh
            self.health = max(self.health - worn, HEALTH_MIN)
        self.charge += flowed_wh / (battery.capacity_wh * self.health)
        self.since_landmark_wh += flowed_wh

    def _measure_capacity(self, battery: BatterySettings, seen: float, now_s: float) -> None:
        """From the energy that flowed between a full battery and a nearly empty one."""
        then_s, then = self.landmark
        recent = now_s - then_s < LANDMARK_AGE_MAX_S
        if recent and abs(seen - then) >= LANDMARK_SPAN:
            measured = self.since_landmark_wh / (seen - then) / battery.capacity_wh
            self.health += HEALTH_WEIGHT * (min(max(measured, HEALTH_MIN), 1.0) - self.health)
        elif recent and abs(seen - 0.5) < abs(then - 0.5):
            return  # On the way from one end to the other.
        self.landmark, self.since_landmark_wh = (now_s, seen), 0.0

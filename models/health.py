"""Sensors that are stuck, drifting, saturated, out of range or at odds: faults, not fires."""

import math
import re
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from tocsin.models.calibration import DAY_S, AlertLevel
from tocsin.runtime.messages import UNITS, Channel, Fault

HOUR_S = 3600.0
STUCK_SAMPLES = 20
SATURATED_SAMPLES = 3
SATURATED_MAX_S = 12 * HOUR_S
RECOVERY_SAMPLES = 10
TWIN_FRESH_S = 600.0
TWIN_HOLD_S = 600.0
TWIN_DECAY_S = 2 * HOUR_S
TWIN_RATIO = 2.0
TWIN_DRIFT_RATIO = 1.6
TWIN_GAP_UG_M3 = 15.0
TWIN_DRIFT_UG_M3 = 5.0
DRIFT_DAYS = 10
DRIFT_READINGS = 12  # Fewer in a day show no floor.
PROBATION_S = 7 * DAY_S
SATURATED_TWIN_UG_M3 = 250.0  # From here up, the other twin bears a saturated one out.


class _Limits(NamedTuple):
    lowest: float
    highest: float
    stuck_s: float = math.inf  # One reading for so long is no weather,
    restful: tuple[float, float] = (0, 0)  # unless it is in this range.
    ceiling: float = math.inf  # From here up, a reading that repeats is the top of the scale.
    drift: float = math.inf  # How far the daily low may creep.


_PARTICLES = _Limits(-15, 10_000, HOUR_S, (-15, 9), 499, 10)
_LIMITS = {
    "pm25": _PARTICLES,
    "pm10": _PARTICLES,
    "co": _Limits(-5, 10_000, 6 * HOUR_S, (-5, 1), 49, 0.5),
    "temperature": _Limits(-70, 1200, 18 * HOUR_S, ceiling=79),
    "humidity": _Limits(0, 110, 24 * HOUR_S, (95, 110)),
    "pressure": _Limits(300, 12_000, 12 * HOUR_S),  # It may be under water.
    "water_level": _Limits(-500, 5000, 4 * HOUR_S),
    "wave_height": _Limits(0, 35, 12 * HOUR_S, (0, 0.5)),
    "wave_period": _Limits(0, 40),
    "wind_speed": _Limits(0, 115, 12 * HOUR_S, (0, 0.5)),
}
_SIDES = ("a", "b", "cha", "chb", "ch", "channel")
_UNLIMITED = _Limits(-1e6, 1e6)


class _Watch:
    """One channel on its own."""

    def __init__(self, name: str, quantity: str) -> None:
        self.name, self.quantity = name, quantity
        self.limits = _LIMITS.get(quantity, _UNLIMITED)
        self.value, self.time_s = math.nan, -math.inf  # The last reading that can be used.
        self.trouble: str | None = None
        self.drift: str | None = None
        self.blame: str | None = None  # From its twin.
        self.reported: str | None = None
        self.saturated = False
        self._last, self._since_s, self._repeats, self._sound = math.nan, 0.0, 0, 0
        self._lows: deque[float] = deque(maxlen=DRIFT_DAYS)
        self._low, self._day_ends_s = math.inf, -math.inf
        self._readings_today = 0

    def read(self, now_s: float, value: float) -> None:
        limits = self.limits
        if value != self._last:
            self._last, self._since_s, self._repeats, self.saturated = value, now_s, 0, False
        self._repeats += 1
        if not limits.lowest <= value <= limits.highest:
            return self._fail(f"out of range: it reads {value:.4g} {UNITS[self.quantity]}")
        if self._repeats >= SATURATED_SAMPLES and self._is_stuck(now_s - self._since_s):
            return self._fail(f"stuck at {value:.4g} {UNITS[self.quantity]}")
        self._sound += 1
        if self.saturated:
            self.trouble, self._sound = f"saturated at {value:.4g} {UNITS[self.quantity]}", 0
        elif self._sound == RECOVERY_SAMPLES:
            self.trouble = None
        self.value, self.time_s = value, now_s
        if now_s >= self._day_ends_s:
            self._end_day(now_s)
        self._readings_today += 1
        if value < self._low:
            self._low = value
        return None

    def _fail(self, trouble: str) -> None:
        same_kind = self.trouble and self.trouble[:5] == trouble[:5]
        self.trouble = self.trouble if same_kind else trouble
        self.time_s, self._sound, self.saturated = -math.inf, 0, False

    def _is_stuck(self, lasted_s: float) -> bool:
        limits, value = self.limits, self._last
        self.saturated = value >= limits.ceiling
        if self._repeats < STUCK_SAMPLES or limits.restful[0] < value < limits.restful[1]:
            return False
        return lasted_s >= (SATURATED_MAX_S if self.saturated else limits.stuck_s)

    def _end_day(self, now_s: float) -> None:
        """Smoke comes and goes; a floor that climbs evenly, day after day, is the sensor's own."""
        if self._readings_today >= DRIFT_READINGS:
            self._lows.append(self._low)
        self._readings_today = 0
        self._low, self._day_ends_s = math.inf, now_s + DAY_S
        if len(self._lows) == DRIFT_DAYS:
            rising = [before < after for before, after in combinations(self._lows, 2)]
            creep = self._lows[-1] - self._lows[0]
            even = all(abs(after - before) < creep / 4 for before, after in pairwise(self._lows))
            drifting = even and sum(rising) >= 0.95 * len(rising) and creep > self.limits.drift
            reason = f"drifting: its daily low has climbed for {DRIFT_DAYS} days"
            self.drift = reason if drifting else None


class _Twins:
    """Two counters in the same air. When they part, the one that moved is at fault."""

    def __init__(self, a: _Watch, b: _Watch) -> None:
        self._pair = (a, b)
        self._apart = AlertLevel()
        self._agreed = math.nan
        self._day_means = [0.0, 0.0]
        self._time_s = -math.inf
        self._watched_s = 0.0
        self._record: tuple[_Watch, float] = (a, -math.inf)

    def compare(self, now_s: float) -> None:
        a, b = self._pair
        if now_s - min(a.time_s, b.time_s) > TWIN_FRESH_S:
            # One that was lately at fault is not believed on its own word.
            watch, blamed_s = self._record
            if watch.time_s == now_s and now_s - blamed_s < PROBATION_S:
                watch.blame = watch.blame or "disagreed with its twin lately, which is now silent"
            return
        if max(a.saturated, b.saturated) and min(a.value, b.value) > SATURATED_TWIN_UG_M3:
            return
        elapsed_s, self._time_s = min(now_s - self._time_s, HOUR_S), now_s
        low, high = (a, b) if a.value < b.value else (b, a)
        apart = high.value > max(TWIN_RATIO * low.value, low.value + TWIN_GAP_UG_M3)
        self._apart.update(apart, elapsed_s, TWIN_HOLD_S, decay_s=TWIN_DECAY_S)
        if not apart:
            self._agreed = (a.value + b.value) / 2
        if not self._apart.level:
            self._compare_days(elapsed_s)
        elif self._apart.on and not (a.blame or b.blame):
            fell = (self._agreed + 1) ** 2 > (max(low.value, 0) + 1) * (high.value + 1)
            moved, other = (low, high) if fell else (high, low)
            moved.blame = (
                f"disagrees with its twin: {moved.value:.4g} against {other.value:.4g} µg/m³"
            )
        if a.blame or b.blame:
            self._record = (a if a.blame else b, now_s)

    def _compare_days(self, elapsed_s: float) -> None:
        self._watched_s += elapsed_s
        share = elapsed_s / min(self._watched_s, DAY_S)
        for side, watch in enumerate(self._pair):
            self._day_means[side] += share * (watch.value - self._day_means[side])
        low, high = sorted(self._day_means)
        a, b = self._pair
        slack = 0.8 if a.blame or b.blame else 1.0
        a.blame = b.blame = None
        parted = high > max(slack * TWIN_DRIFT_RATIO * low, low + slack * TWIN_DRIFT_UG_M3)
        if parted and self._watched_s >= DAY_S:
            # Dirt in a counter reads high, and a dying laser reads next to nothing.
            moved = self._pair[self._day_means.index(low if low < 1 else high)]
            moved.blame = "drifting away from its twin"


class SensorHealth:
    def __init__(self, channels: Sequence[Channel]) -> None:
        self.saturated = False  # A particle counter is at the top of its scale.
        self._watches = [_Watch(c.name, c.quantity) for c in channels if c.quantity in UNITS]
        counters = [watch for watch in self._watches if watch.limits is _PARTICLES]
        self._twins = [_Twins(a, b) for a, b in combinations(counters, 2) if _are_twins(a, b)]
        quantities = [watch.quantity for watch in counters]
        self._paired = [watch for watch in counters if quantities.count(watch.quantity) > 1]

    def check(
        self, now_s: float, measured: Mapping[str, float]
    ) -> tuple[dict[str, float], list[Fault]]:
        """What can be trusted, by quantity, and the faults that began or ended.

        Of several channels of one quantity the lowest is taken, so that one cannot raise an alarm.
        """
        for watch in self._watches:
            if (value := measured.get(watch.name)) is not None:
                watch.read(now_s, value)
        for twins in self._twins:
            twins.compare(now_s)

        trusted: dict[str, float] = {}
        faults, self.saturated = [], False
        for watch in self._watches:
            reason = watch.blame or watch.trouble or watch.drift
            if reason != watch.reported:
                watch.reported = reason
                faults.append(Fault(watch.name, reason))
            if watch.time_s == now_s and not watch.blame:
                if watch.value < trusted.setdefault(watch.quantity, watch.value):
                    trusted[watch.quantity] = watch.value
                if watch.saturated and watch.quantity == "pm25":
                    self.saturated = True
        for watch in self._paired:  # Twins may take turns, and the other's last word still counts.
            fresh = now_s - watch.time_s <= TWIN_FRESH_S and not watch.blame
            if fresh and watch.quantity in trusted:
                trusted[watch.quantity] = min(trusted[watch.quantity], watch.value)
        return trusted, faults


def _are_twins(a: _Watch, b: _Watch) -> bool:
    """Named alike but for an A and a B. Two scalings of one counter are not."""
    words = (re.findall("[a-z]+|[0-9]+", watch.name.lower()) for watch in (a, b))
    stems = {tuple(word for word in each if word not in _SIDES) for each in words}
    return a.quantity == b.quantity and len(stems) == 1

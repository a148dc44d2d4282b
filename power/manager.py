"""The power policy, in three levels: the days ahead, the subsystems, and the inference mode."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

from tocsin.power.battery import BatterySettings
from tocsin.runtime.messages import Mode, Posture, PowerPlan, Subsystem
from tocsin.runtime.settings import NonNegative, Positive, Problem, Section

HORIZON_H = 72
HYSTERESIS = 1.25  # A mode is left only with this much more energy than it took to enter it.
ALERT_URGENCY = 0.3
CRISIS_URGENCY = 0.8
# Computing, radio, sensing and storage.
SHARES = {
    Posture.MONITORING: (0.1, 0.2, 0.6, 0.1),
    Posture.ALERT: (0.3, 0.3, 0.3, 0.1),
    Posture.CRISIS: (0.4, 0.5, 0.1, 0.0),
}
# A hazard close by is what the battery is for: it may be spent over this many hours.
SPEND_WITHIN_H = {Posture.ALERT: 12.0, Posture.CRISIS: 6.0}


class PowerSettings(Section, frozen=True):
    battery: BatterySettings = BatterySettings()
    idle_w: Positive = 0.6  # A Pi Zero 2 W, before sensors and radio.
    reserve_wh: NonNegative = 14.0  # Kept for an emergency.
    low_below_h: Positive = 6.0
    ultra_low_below_h: Positive = 1.0

    def problems(self) -> Iterator[Problem]:
        if self.reserve_wh >= self.battery.capacity_wh:
            what = f"{self.reserve_wh:g} Wh leaves nothing of the battery for ordinary days"
            yield Problem("reserve_wh", what, f"try {self.battery.capacity_wh / 5:g}")
        if self.ultra_low_below_h >= self.low_below_h:
            yield Problem("ultra_low_below_h", "must be under low_below_h", "lower it")


def posture_for(urgency: float) -> Posture:
    if urgency > CRISIS_URGENCY:
        return Posture.CRISIS
    return Posture.ALERT if urgency > ALERT_URGENCY else Posture.MONITORING


def plan(
    settings: PowerSettings,
    mode: Mode,
    charge: float | None,
    load_w: float,
    outlook_w: Sequence[float] | None,
    urgency: float,
) -> PowerPlan:
    """Decide from the present `mode` and the estimates. `outlook_w` is hourly, for a day."""
    posture = posture_for(urgency)
    if charge is None:
        return PowerPlan(mode, posture)
    stored_wh = charge * settings.battery.capacity_wh
    if posture is Posture.MONITORING:
        affordable_w = _affordable_w(stored_wh, settings.reserve_wh, outlook_w)
    else:
        affordable_w = stored_wh / SPEND_WITHIN_H[posture]
    spare_w = max(affordable_w - settings.idle_w, 0.0)
    budget_w = {
        part: share * spare_w for part, share in zip(Subsystem, SHARES[posture], strict=True)
    }

    modes = list(Mode)
    needed = _mode_for(settings, stored_wh, load_w, outlook_w, posture)
    if modes.index(needed) < modes.index(mode):
        cautious = _mode_for(settings, stored_wh / HYSTERESIS, load_w, outlook_w, posture)
        needed = min(mode, cautious, key=modes.index)
    return PowerPlan(needed, posture, charge, stored_wh / load_w, budget_w)


def _affordable_w(stored_wh: float, reserve_wh: float, outlook_w: Sequence[float] | None) -> float:
    """The steady draw that keeps the reserve for three days or, with no outlook, one dark day."""
    if outlook_w is None:
        return (stored_wh - reserve_wh) / 24
    harvests_wh = accumulate([*outlook_w] * (HORIZON_H // 24), initial=stored_wh - reserve_wh)
    return min(total_wh / hours for hours, total_wh in enumerate(harvests_wh) if hours)


def _mode_for(
    settings: PowerSettings,
    stored_wh: float,
    load_w: float,
    outlook_w: Sequence[float] | None,
    posture: Posture,
) -> Mode:
    hours_left = stored_wh / load_w
    lowest_wh = _lowest_wh(stored_wh, load_w, outlook_w, settings.battery.capacity_wh)
    if hours_left < settings.ultra_low_below_h:
        return Mode.ULTRA_LOW
    if hours_left < settings.low_below_h:
        return Mode.ULTRA_LOW if lowest_wh <= 0 and posture is Posture.MONITORING else Mode.LOW
    short = posture is Posture.MONITORING and lowest_wh < settings.reserve_wh
    return Mode.LOW if short else Mode.NORMAL


def _lowest_wh(
    stored_wh: float, load_w: float, outlook_w: Sequence[float] | None, capacity_wh: float
) -> float:
    """The least that the battery will hold in the next day, if the outlook is known."""
    lowest_wh = math.inf
    for solar_w in outlook_w or ():
        stored_wh = min(stored_wh + solar_w - load_w, capacity_wh)
        lowest_wh = min(lowest_wh, stored_wh)
    return lowest_wh

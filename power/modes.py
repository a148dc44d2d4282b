"""Which inference mode the battery and the computing budget allow."""

import math
from collections.abc import Sequence

from tocsin.power.settings import PowerSettings
from tocsin.runtime.messages import Mode, Posture

HYSTERESIS = 1.25  # A mode is left only with this much more energy than it took to enter it.
INFERENCE_SHARE = {
    Mode.NORMAL: 1.0,
    Mode.LOW: 1 / 4,
    Mode.ULTRA_LOW: 1 / 16,
}  # At most, per sample.
_RANK = list(Mode).index


def next_mode(
    settings: PowerSettings,
    mode: Mode,
    stored_wh: float,
    load_w: float,
    outlook_w: Sequence[float] | None,
    posture: Posture,
) -> Mode:
    """From the present `mode` and the estimates. `outlook_w` is hourly, for a day."""
    needed = _mode_for(settings, stored_wh, load_w, outlook_w, posture)
    if _RANK(needed) >= _RANK(mode):
        return needed
    cautious = _mode_for(settings, stored_wh / HYSTERESIS, load_w, outlook_w, posture)
    return min(mode, cautious, key=_RANK)


def mode_within(best: Mode, budget_w: float, normal_w: float) -> Mode:
    """The best mode, up to `best`, whose inference fits the budget."""
    for mode, share in INFERENCE_SHARE.items():
        if _RANK(mode) >= _RANK(best) and share * normal_w <= budget_w * (1 + 1e-9):
            return mode
    return Mode.ULTRA_LOW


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

"""The harvest to expect and the state of the panel, from the node's own history alone."""

import msgspec

from tocsin.runtime.messages import Panel

HOURS = 24
# A dull day is believed faster than a bright one: the cost of the two mistakes differs.
FALL_WEIGHT = 0.6
RISE_WEIGHT = 0.3
SMOKE_UG_M3 = 35.0
SMOKY_HOURS = 6
BEST_FADE_PER_DAY = 0.985  # As fast as autumn takes the sun away.
DIMMED = 0.75  # Of the best that these hours have lately given.
RESTORED = 0.9
DIMMED_DAYS = 4  # In clean air. Fewer could be cloud.
ASH_MEMORY_DAYS = 14


class PanelWatch(msgspec.Struct):
    """Tells smoke in the sky, which passes, from ash on the glass, which stays."""

    state: Panel = Panel.CLEAR
    best_w: list[float] = msgspec.field(default_factory=lambda: [0.0] * HOURS)
    got_wh: float = 0.0
    best_wh: float = 0.0
    smoky_hours: int = 0
    clean_days: int = ASH_MEMORY_DAYS
    dimmed_days: int = 0

    def add_hour(self, hour: int, solar_w: float | None, smoky: bool) -> None:
        """`solar_w` is None if the charger held the panel back."""
        self.smoky_hours += smoky
        self.best_w[hour] *= BEST_FADE_PER_DAY
        if solar_w is not None:
            self.got_wh += solar_w
            self.best_wh += self.best_w[hour]
            self.best_w[hour] = max(self.best_w[hour], solar_w)
        if hour == HOURS - 1:
            self._judge_day(self.got_wh / self.best_wh if self.best_wh else 1.0)
            self.got_wh, self.best_wh, self.smoky_hours = 0.0, 0.0, 0

    def _judge_day(self, clearness: float) -> None:
        smoky = self.smoky_hours >= SMOKY_HOURS
        self.clean_days = 0 if smoky else self.clean_days + 1
        self.dimmed_days = self.dimmed_days + 1 if clearness < DIMMED and not smoky else 0
        if clearness >= RESTORED:
            self.state = Panel.CLEAR
            self.clean_days = 0 if smoky else ASH_MEMORY_DAYS  # It is clean: what follows is cloud.
        elif self.dimmed_days >= DIMMED_DAYS and self.clean_days < ASH_MEMORY_DAYS:
            self.state = Panel.DIRTY
        elif self.state is not Panel.DIRTY:
            self.state = Panel.SMOKE if smoky and clearness < DIMMED else Panel.CLEAR


class HarvestHistory(msgspec.Struct):
    """Watts that the battery could take in each hour of the node's day. It needs no calendar."""

    hourly_w: list[float | None] = msgspec.field(default_factory=lambda: [None] * HOURS)
    mean_w: float | None = None  # Over the next day, once most of one has been seen.
    panel: PanelWatch = msgspec.field(default_factory=PanelWatch)
    smoky: bool = False
    hour: int = -1
    count: int = 0
    solar_sum_w: float = 0.0
    storable_sum_w: float = 0.0
    held_back: bool = False
    unhindered_w: float = 0.0

    def observe(self, solar_w: float, storable: bool, held_back: bool, now_s: float) -> None:
        """A charger with nowhere to put the power holds the panel back, and hides what it has."""
        hour = int(now_s // 3600)
        if hour != self.hour and self.count:
            for past in range(self.hour, min(hour, self.hour + 3)):  # A sleep may skip hours.
                self._close_hour(past % HOURS)
            self.count, self.solar_sum_w, self.storable_sum_w, self.held_back = 0, 0.0, 0.0, False
        if not held_back:
            self.unhindered_w = solar_w
        self.hour = hour
        self.count += 1
        self.held_back |= held_back
        self.solar_sum_w += solar_w
        self.storable_sum_w += storable * max(solar_w, self.unhindered_w)

    def observe_air(self, pm25_ug_m3: float) -> None:
        self.smoky = pm25_ug_m3 >= SMOKE_UG_M3

    def outlook_w(self, now_s: float) -> list[float] | None:
        """For the next 24 hours. Unseen hours count as dark."""
        if self.mean_w is None:
            return None
        hour = int(now_s // 3600) % HOURS
        return [watts or 0.0 for watts in self.hourly_w[hour:] + self.hourly_w[:hour]]

    def _close_hour(self, hour: int) -> None:
        watts, usual_w = self.storable_sum_w / self.count, self.hourly_w[hour]
        # Smoke lasts for days, so under it the dimming is believed whole.
        if usual_w is not None and not (self.smoky and watts < usual_w):
            watts = usual_w + (FALL_WEIGHT if watts < usual_w else RISE_WEIGHT) * (watts - usual_w)
        self.hourly_w[hour] = watts
        if self.hourly_w.count(None) <= HOURS // 4:
            self.mean_w = sum(filter(None, self.hourly_w)) / HOURS
        solar_w = None if self.held_back else self.solar_sum_w / self.count
        self.panel.add_hour(hour, solar_w, self.smoky)

"""The harvest to expect, from the node's own history alone."""

import msgspec

HOURS = 24
# A dull day is believed faster than a bright one: the cost of the two mistakes differs.
FALL_WEIGHT = 0.6
RISE_WEIGHT = 0.3


class HarvestHistory(msgspec.Struct):
    """Mean watts for each hour of the node's own day, so it needs no calendar."""

    hourly_w: list[float | None] = msgspec.field(default_factory=lambda: [None] * HOURS)
    hour: int = -1
    sum_w: float = 0.0
    count: int = 0

    def observe(self, solar_w: float, now_s: float) -> None:
        hour = int(now_s // 3600)
        if hour != self.hour and self.count:
            mean_w, usual_w = self.sum_w / self.count, self.hourly_w[self.hour % HOURS]
            if usual_w is not None:
                weight = FALL_WEIGHT if mean_w < usual_w else RISE_WEIGHT
                mean_w = usual_w + weight * (mean_w - usual_w)
            self.hourly_w[self.hour % HOURS] = mean_w
            self.sum_w, self.count = 0.0, 0
        self.hour = hour
        self.sum_w += solar_w
        self.count += 1

    def outlook_w(self, now_s: float) -> list[float] | None:
        """For the next 24 hours, once most of a day has been seen. Unseen hours count as dark."""
        if self.hourly_w.count(None) > HOURS // 4:
            return None
        hour = int(now_s // 3600) % HOURS
        return [watts or 0.0 for watts in self.hourly_w[hour:] + self.hourly_w[:hour]]

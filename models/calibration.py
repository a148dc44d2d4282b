"""Thresholds that follow a site's own history, and alert levels that rise and decay."""

import math
from bisect import bisect_left
from itertools import accumulate

import msgspec

DAY_S = 86_400.0
MONTH_S = 30 * DAY_S
YEAR_S = 365 * DAY_S
BLOCKS_MAX = 365
TAIL_SHARE = 0.25
HALVING_MIN = 1.15  # A threshold must rise by this much, at least, to be topped half as often.
DECAY_S = 600.0
STRENGTH_MAX = 8.0
STEP_MAX = 0.4  # So that it takes three samples: one or two may be a glitch.


class AlertLevel(msgspec.Struct):
    """Rises while a cue is over its threshold, and decays after. On at 1, and off again at 0."""

    level: float = 0.0
    on: bool = False

    def update(
        self,
        strength: float,
        elapsed_s: float,
        hold_s: float,
        step_max: float = STEP_MAX,
        decay_s: float = DECAY_S,
    ) -> None:
        if strength >= 1:
            step = min(min(strength, STRENGTH_MAX) * elapsed_s / hold_s, step_max)
            self.level = min(self.level + step, 1.0)
            self.on = self.on or self.level >= 1
        elif self.level:
            self.level = max(self.level - elapsed_s / decay_s, 0.0)
            self.on = self.on and self.level > 0


class Peaks(msgspec.Struct):
    """The highest score of each past block of time. An alarm is a block that tops a threshold."""

    peaks: list[float] = []
    block_s: float = 0.0  # The mean length.
    open_peak: float = 0.0
    open_s: float = 0.0

    def add(self, score: float, elapsed_s: float) -> None:
        self.open_s += elapsed_s
        if score > self.open_peak:
            self.open_peak = score

    def close(self) -> None:
        self.peaks = [*self.peaks[1 - BLOCKS_MAX :], self.open_peak]
        self.block_s += (self.open_s - self.block_s) / len(self.peaks)
        self.open_peak = self.open_s = 0.0

    def threshold(self, alarms_per_month: float, blocks_min: int) -> float | None:
        """What blocks top at this rate. None until there are `blocks_min` of them."""
        if len(self.peaks) < blocks_min:
            return None
        return self.topped_by(min(max(alarms_per_month * self.block_s / MONTH_S, 1e-9), 0.5))

    def topped_by(self, share: float) -> float:
        falling = sorted(self.peaks, reverse=True)
        # A new block tops the k-th highest of n with a chance of k / (n + 1).
        rank = share * (len(falling) + 1)
        if rank >= 1:
            return falling[min(int(rank), len(falling)) - 1]
        # Rarer than the record: go on from there as a power law would.
        tail = falling[: int(TAIL_SHARE * len(falling)) + 2]
        halving = min(tail[len(tail) // 2] / tail[-1], 2.0) if tail[-1] else 2.0
        return falling[0] * math.pow(max(halving, HALVING_MIN), -math.log2(rank))


class Rarity(msgspec.Struct, dict=True):
    """How seldom a value was reached in the past year or so, from a histogram that forgets."""

    step: float
    seconds: dict[int, float] = {}

    def __post_init__(self) -> None:
        self.settle(0.0)

    def add(self, value: float, elapsed_s: float) -> None:
        place = round(value / self.step)
        self.seconds[place] = self.seconds.get(place, 0.0) + elapsed_s

    def settle(self, elapsed_s: float) -> None:
        """Let what was added count from now on."""
        kept = math.exp(-elapsed_s / YEAR_S)
        self.seconds = {place: s * kept for place, s in sorted(self.seconds.items()) if s >= 1e-3}
        self._places = list(self.seconds)
        self._tails_s = list(accumulate(reversed(self.seconds.values()), initial=3600.0))[::-1]

    @property
    def history_s(self) -> float:
        return self._tails_s[0]

    @property
    def usual(self) -> float:
        half_s = self.history_s / 2
        above = (p for p, s in zip(self._places, self._tails_s, strict=False) if s <= half_s)
        return self.step * next(above, self._places[-1] if self._places else 0)

    def surprise(self, value: float) -> float:
        """Minus the logarithm of the share of time at `value` or above. Its mean is 1."""
        return math.log(
            self.history_s / self._tails_s[bisect_left(self._places, round(value / self.step))]
        )

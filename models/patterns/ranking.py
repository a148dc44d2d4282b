"""Give mined patterns their meaning: how well each foretells its last event, in order, in words."""

import math
from typing import NamedTuple

import numpy as np

from tocsin.models.patterns.events import Events
from tocsin.models.patterns.miner import Mined

FALSE_DISCOVERY = 0.01  # The chance that any pattern of a given length passes by luck alone.


class Pattern(NamedTuple):
    """`tries` is how often the events before the last were seen, and `chance` how often the last
    would follow anyway. Durations are in seconds, or in steps for events without times."""

    items: tuple[str, ...]
    support: int
    tries: int
    chance: float
    duration_mean: float
    duration_variance: float
    duration_max: float
    later_support: int  # The ranking does not see these two, so they test it.
    later_tries: int
    significant: bool

    @property
    def predictive_power(self) -> float | None:
        """On later data: 0 if the last event followed as by chance, 1 if it always did."""
        if not self.later_tries or self.chance >= 1:
            return None
        return (self.later_support / self.later_tries - self.chance) / (1 - self.chance)

    def sentence(self, timed: bool = True) -> str:
        if len(self.items) == 1:
            return f"{self.items[0]}: {self.support} times"
        within = say_span(self.duration_max) if timed else f"{self.duration_max:g} steps"
        within = within.replace("1 steps", "1 step") if self.duration_max == 1 else within
        return f"{', then '.join(self.items)} within {within}: {self.support} of {self.tries} times"


def say_span(seconds: float) -> str:
    """Rounded up, so that "within" stays true."""
    for unit, unit_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= (3 if unit == "days" else 2) * unit_s:
            return f"{math.ceil(seconds / unit_s)} {unit}"
    return f"{math.ceil(seconds)} s"


def rank(events: Events, mined: Mined, max_gap: float = math.inf) -> list[Pattern]:
    """The strongest evidence first, judged on the earlier 70% of the data."""
    if not mined.items:
        return []
    longer = mined.prefix >= 0
    tries = np.where(longer, mined.support[mined.prefix], mined.support)
    later_tries = np.where(longer, mined.later_support[mined.prefix], 0)
    lengths = np.array(list(map(len, mined.items)))
    chance = _chance(events, mined, max_gap, lengths)
    earlier = _evidence(mined.support - mined.later_support, tries - later_tries, chance)
    needed = lengths * math.log(len(events.names)) - math.log(FALSE_DISCOVERY)
    significant = longer & (_evidence(mined.support, tries, chance) >= needed)

    order = np.lexsort((-mined.support, -np.where(longer, earlier, -1.0)))
    durations = (mined.duration_mean, mined.duration_variance, mined.duration_max)
    columns = (
        mined.support,
        tries,
        chance,
        *durations,
        mined.later_support,
        later_tries,
        significant,
    )
    name_of = events.names.__getitem__
    items = [tuple(map(name_of, mined.items[place])) for place in order.tolist()]
    return list(map(Pattern, items, *(column[order].tolist() for column in columns), strict=True))


def _chance(events: Events, mined: Mined, max_gap: float, lengths: np.ndarray) -> np.ndarray:
    """The share of sequences that hold the last event, or of a stream's time just before one."""
    last = np.array([items[-1] for items in mined.items])
    singles, share = np.flatnonzero(mined.prefix < 0), np.zeros(len(events.names))
    if events.sequences is not None:
        share[last[singles]] = mined.support[singles] / (events.sequences[-1] + 1)
        return np.asarray(share[last])
    order = np.argsort(events.items, kind="stable")
    items, times_s = events.items[order], events.times[order] - events.times[0]
    since_s = np.where(np.diff(items, prepend=-1), times_s, np.diff(times_s, prepend=0))
    share = np.bincount(items, np.minimum(since_s, max_gap)) / max(float(times_s.max()), 1e-9)
    # Each event before the last may be matched in several places, which widens the window.
    return np.asarray(1 - (1 - np.minimum(share[last], 1)) ** np.maximum(lengths - 1, 1))


def _evidence(hits: np.ndarray, tries: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Minus the logarithm of Chernoff's bound on so many hits coming by chance."""
    rate, base = (np.clip(p, 1e-9, 1 - 1e-9) for p in (hits / np.maximum(tries, 1), chance))
    divergence = rate * np.log(rate / base) + (1 - rate) * np.log((1 - rate) / (1 - base))
    return np.asarray(np.where(rate > base, tries * divergence, 0.0))

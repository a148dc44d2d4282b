"""The delay on a piece of road: now, from counts at its two ends, and five minutes from now."""

import math
from collections import deque
from typing import NamedTuple

import msgspec
import numpy as np

from tocsin.models.federated.learner import QUANTUM, Array, Recipe

HORIZON_MIN = 5
HISTORY_MIN = 15
RECENT_MIN = 3
FLOOR_S = 60.0
DELAY_MAX_S = 1800.0
MISCOUNT_SHARE = 0.02  # Forgiven of each car, or counters that differ would add up to a queue.
KEPT_EACH_MINUTE = 0.995
BALANCE_CARS = (50, 20_000)  # When a balance begins to count, and how far it looks back.
CRAWL_SHARE = 0.1  # Of capacity: a road that stands still is taken to move at this.
BUSY_SHARE = 0.3
DELAY = Recipe(weight_count=10, top_k=6, news_min=24 * QUANTUM, kept=6, trusting=True)


class Minute(NamedTuple):
    inflow: float  # Both as shares of capacity, over the last few minutes.
    outflow: float
    delay_s: float
    signs: Array
    example: tuple[list[float], float] | None  # Earlier signs, and the change that followed them.

    def forecast_s(self, weights: Array) -> float:
        """Zero weights give the present delay."""
        level = math.log1p(self.delay_s / FLOOR_S) + self.signs @ weights
        return float(np.clip(FLOOR_S * np.expm1(level), 0, DELAY_MAX_S))


class Balance(msgspec.Struct):
    """What the two counters saw of light traffic, of which all that entered also left."""

    entered: float = 0.0
    left: float = 0.0

    def add(self, entered: float, left: float) -> None:
        kept = math.exp(-left / BALANCE_CARS[1])
        self.entered, self.left = kept * self.entered + entered, kept * self.left + left

    @property
    def ratio(self) -> float:
        return (self.entered + 10 * BALANCE_CARS[0]) / (self.left + 10 * BALANCE_CARS[0])

    @property
    def doubt(self) -> float:
        return MISCOUNT_SHARE / math.sqrt(1 + self.left / BALANCE_CARS[0])


class Segment:
    """One direction of a road with no turning between its two counters."""

    def __init__(
        self, free_s: float, vehicles_per_h: float, balance: Balance | None = None
    ) -> None:
        self._balance = balance or Balance()
        self._free_min, self._capacity = free_s / 60, vehicles_per_h / 60
        self._inside = 0.0
        self._past = deque([(0.0, 0.0, 0.0)] * HISTORY_MIN, HISTORY_MIN)
        self._open: deque[tuple[Array, float, bool]] = deque(maxlen=HORIZON_MIN)

    def step(self, entered: float, left: float) -> Minute:
        """Take one minute's counts."""
        self._past.append((entered / self._capacity, left / self._capacity, 0.0))
        inflow, outflow, _ = np.array(self._past)[-RECENT_MIN:].mean(axis=0).tolist()
        # A queue may stand for hours in heavy traffic, so errors are shed mostly when it is light.
        light = outflow < BUSY_SHARE
        forgiven = MISCOUNT_SHARE if light else self._balance.doubt
        inside = self._inside + entered - left * (self._balance.ratio + forgiven)
        self._inside = max(inside * (KEPT_EACH_MINUTE if light else 1), 0.0)
        moving = inflow * self._capacity * self._free_min
        queued = max(self._inside - moving - 2 - math.sqrt(moving), 0.0)  # Cars come in bunches.
        delay_s = min(60 * queued / (self._capacity * max(outflow, CRAWL_SHARE)), DELAY_MAX_S)
        level = math.log1p(delay_s / FLOOR_S)
        self._past[-1] = (*self._past[-1][:2], level)

        signs, example = _signs(np.array(self._past)), None
        if len(self._open) == HORIZON_MIN:
            then, level_then, busy = self._open[0]
            example = (then.tolist(), level - level_then) if busy else None
        busy = inflow > BUSY_SHARE or level > 0
        self._open.append((signs, level, busy))
        if light and not busy:
            self._balance.add(entered, left)
        return Minute(inflow, outflow, delay_s, signs, example)


def _signs(past: Array) -> Array:
    """All are zero on an empty road."""
    inflows, outflows, levels = past.T
    inflow, outflow, level = inflows[-RECENT_MIN:].mean(), outflows[-RECENT_MIN:].mean(), levels[-1]
    queueing = min(2 * level, 1.0)
    return np.array(
        [
            level,
            levels[-RECENT_MIN:].mean() - level,
            levels[-8:].mean() - level,
            levels.mean() - level,
            2 * (inflows[-1] - outflows[-1]),
            2 * (inflow - outflow),
            2 * queueing * (inflow - inflows.mean()),
            2 * queueing * (outflows[-1] - outflow),
            queueing * inflow,
            2 * max(inflow - 0.7, 0.0),
        ]
    )

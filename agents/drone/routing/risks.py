"""Predicted restrictions, which cost time instead of blocking."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tocsin.agents.drone.zones.shapes import Array, metres_per_degree

DODGED_MAX = 12  # Risks whose corners a route may turn at. All of them count towards its cost.


class Risk(NamedTuple):
    """The chance that a restriction begins in a box of degrees, between two times."""

    west: float
    south: float
    east: float
    north: float
    start_s: float
    end_s: float
    probability: float
    reason: str = ""


class RiskField:
    def __init__(self, risks: Sequence[Risk], radius_m: float) -> None:
        table = np.array([risk[:7] for risk in risks]).reshape(-1, 7)
        self._scale = metres_per_degree(table[:, 1].mean())
        reach = radius_m / self._scale
        self._low, self._high = table[:, 0:2] - reach, table[:, 2:4] + reach
        self._per_m = 2 * radius_m / ((self._high - self._low) * self._scale).prod(axis=1)
        self._start_s, end_s, chance = table[:, 4:7].T
        self._lasts_s = np.maximum(end_s - self._start_s, 1.0)
        self._expected = -np.log1p(-np.minimum(chance, 0.999))

    def __len__(self) -> int:
        return len(self._expected)

    def met(self, start: Array, ends: Array, leave_s: float, takes_s: Array) -> Array:
        """For each leg from `start` and each risk, how many restrictions to expect in the way.

        One is in the way if it begins within its radius of the leg, before the aircraft has passed.
        """
        step = np.where(ends == start, 1e-12, ends - start)
        low, high = np.minimum(ends.min(axis=0), start), np.maximum(ends.max(axis=0), start)
        near = ((self._low <= high) & (self._high >= low)).all(axis=1).nonzero()[0]
        enter, leave = np.zeros((len(step), 1)), np.ones((len(step), 1))
        for axis in (0, 1):
            one = (self._low[near, axis] - start[axis]) / step[:, axis, None]
            other = (self._high[near, axis] - start[axis]) / step[:, axis, None]
            enter = np.maximum(enter, np.minimum(one, other))
            leave = np.minimum(leave, np.maximum(one, other))
        leg, column = (enter < leave).nonzero()
        enter, leave, risk = enter[leg, column], leave[leg, column], near[column]
        crossed_m = (leave - enter) * np.hypot(*(step * self._scale).T)[leg]
        passed_s = leave_s + takes_s[leg] * (enter + leave) / 2
        elapsed = ((passed_s - self._start_s[risk]) / self._lasts_s[risk]).clip(0)
        met = np.zeros((len(step), len(self)))
        met[leg, risk] = crossed_m * (self._per_m * self._expected)[risk] * elapsed * (elapsed <= 1)
        return met

    def corners(self, start: Array, goal: Array) -> Array:
        """Of the worst risks that lie near the straight line."""
        size, middle, line = self._high - self._low, (self._high + self._low) / 2, goal - start
        along = ((middle - start) @ line / max(line @ line, 1e-18)).clip(0, 1)
        boxes_off = np.linalg.norm((middle - start - along[:, None] * line) / size, axis=1)
        worst = np.argsort(-self._expected / (1 + boxes_off**2), kind="stable")[:DODGED_MAX]
        signs = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * 0.501  # Just outside.
        corners = middle[worst, None] + size[worst, None] * signs
        return np.unique(corners.reshape(-1, 2).round(7), axis=0)

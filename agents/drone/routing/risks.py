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
        self._start_s, self._lasts_s = table[:, 4], np.maximum(table[:, 5] - table[:, 4], 1.0)
        self._expected = -np.log1p(-np.minimum(table[:, 6], 0.999))

    def __len__(self) -> int:
        return len(self._expected)

    def met(self, start: Array, ends: Array, leave_s: float, takes_s: Array) -> Array:
        """For each leg from `start` and each risk, how many restrictions to expect in the way.

        One is in the way if it begins within its radius of the leg, before the aircraft has passed.
        """
        step = (ends - start)[:, None, :]
        step = np.where(step == 0, 1e-12, step)
        one, other = (self._low - start) / step, (self._high - start) / step
        enter = np.minimum(one, other).max(axis=2).clip(0, 1)
        leave = np.maximum(one, other).min(axis=2).clip(0, 1)
        crossed = (leave - enter).clip(0) * np.linalg.norm(step * self._scale, axis=2) * self._per_m
        elapsed = (leave_s + takes_s[:, None] * (enter + leave) / 2 - self._start_s) / self._lasts_s
        met: Array = crossed * self._expected * np.where(elapsed <= 1, elapsed.clip(0), 0)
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

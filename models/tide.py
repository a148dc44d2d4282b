"""The tide of a site, fitted from its own gauge as the readings come."""

import math

import msgspec
import numpy as np

from tocsin.models.calibration import DAY_S

# M2, S2, N2, K1, O1, P1, Q1 and M4, in degrees an hour.
SPEEDS = (28.9841042, 30.0, 28.4397295, 15.0410686, 13.9430356, 14.9589314, 13.3986609, 57.9682084)
TERMS = 1 + 2 * len(SPEEDS)
MEMORY_S = 60 * DAY_S
TAKEN_EVERY_S = 1800.0
FITTED_EVERY_S = 6 * 3600.0
HISTORY_MIN_S = 2 * DAY_S
AHEAD_S = 28 * 3600
RIDGE_H = 0.3  # Constituents that a short record cannot yet tell apart share their part.

_RADIANS_PER_S = [math.radians(speed) / 3600 for speed in SPEEDS]


class Tide(msgspec.Struct):
    """Least squares that forget, so the mean level follows the seasons."""

    sums: bytes = bytes(8 * TERMS * (TERMS + 1))
    weights: list[float] = []
    pending: list[tuple[float, float, float]] = []  # Time, level, and the hours that it stands for.
    taken_s: float = -math.inf
    history_s: float = 0.0
    high_m: float = 0.0  # The highest tide of the day after the last fit.

    def predict(self, time_s: float) -> float | None:
        """None for the first two days."""
        if not self.weights:
            return None
        return math.sumprod(self.weights, _terms(time_s))

    def learn(self, time_s: float, level_m: float) -> None:
        if time_s - self.taken_s < TAKEN_EVERY_S:
            return
        self.pending.append((time_s, level_m, min(time_s - self.taken_s, 3600.0) / 3600))
        self.taken_s = time_s
        if (covered_s := 3600 * sum(hours for *_, hours in self.pending)) >= FITTED_EVERY_S:
            self._fit(covered_s)

    def _fit(self, covered_s: float) -> None:
        rows = np.array([[*_terms(time_s), level_m] for time_s, level_m, _ in self.pending])
        sums = np.frombuffer(self.sums).reshape(TERMS, -1) * math.exp(-covered_s / MEMORY_S)
        sums += rows[:, :TERMS].T * [hours for *_, hours in self.pending] @ rows
        self.sums, self.pending = sums.tobytes(), []
        self.history_s += covered_s
        if self.history_s >= HISTORY_MIN_S:
            ridge = np.diag([0.0] + [RIDGE_H] * (TERMS - 1))
            self.weights = np.linalg.solve(sums[:, :TERMS] + ridge, sums[:, TERMS]).tolist()
            angles = np.outer(self.taken_s + np.arange(0, AHEAD_S, 1800), _RADIANS_PER_S)
            ahead_m = np.hstack([np.cos(angles), np.sin(angles)]) @ self.weights[1:]
            self.high_m = self.weights[0] + float(ahead_m.max())


def _terms(time_s: float) -> list[float]:
    angles = [speed * time_s for speed in _RADIANS_PER_S]
    return [1.0, *map(math.cos, angles), *map(math.sin, angles)]

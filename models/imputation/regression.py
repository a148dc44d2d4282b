"""Weights for the clues, learnt by hiding readings and guessing them. They depend on the lag."""

import numpy as np

from tocsin.models.imputation.field import Array

KNOTS = 9  # At lags 1, 2.5, 6 ... 1,500 steps; weights are interpolated between them.
KNOT_RATIO = 2.5
PRIOR_SAMPLES = 30.0
ERRORS_KEPT = 20_000
DEVIATION_PER_MEAN_ERROR = 1.25


class Ridge:
    """One ridge regression for each knot, from running sums."""

    def __init__(self, prior: Array) -> None:
        self._prior = prior
        self._weights = np.tile(prior, (KNOTS, 1))
        self._squares = np.zeros((KNOTS, len(prior), len(prior)))
        self._products = np.zeros((KNOTS, len(prior)))
        self._counts = np.zeros(KNOTS)

    def predict(self, inputs: Array, lag: Array) -> Array:
        return np.asarray(((_shares(lag) @ self._weights) * inputs).sum(axis=1))

    def learn(self, inputs: Array, lag: Array, target: Array, weight: Array) -> None:
        for knot, share in enumerate(_shares(lag).T):
            rows = np.flatnonzero(share)
            weighted = inputs[rows].T * (share * weight)[rows]
            self._squares[knot] += weighted @ inputs[rows]
            self._products[knot] += weighted @ target[rows]
            self._counts[knot] += share.sum()
        prior = self._prior
        for knot, squares in enumerate(self._squares):
            # Worth a fixed number of samples whatever the unit; each knot leans on the last.
            pull = PRIOR_SAMPLES * np.median(np.diag(squares)) / max(self._counts[knot], 1)
            pull += 1e-12 * (1 + squares.max())  # With stuck sensors, most clues are zero.
            system = squares + pull * np.eye(len(prior))
            prior = self._weights[knot] = np.linalg.solve(
                system, self._products[knot] + pull * prior
            )


class Guesser:
    """Guesses a change, the size of its own error, and how far its errors reach in such sizes."""

    def __init__(self, prior: Array) -> None:
        self._change = Ridge(prior)
        self._error: Ridge | None = None
        self._ratios = np.zeros(0)
        self._ratio_weights = np.zeros(0)
        self._typical = self._largest = 0.0
        self._reach = (-2.5, 2.5)

    @property
    def maturity(self) -> float:
        """From 0 to 1, with the practice that it has had."""
        return len(self._ratios) / ERRORS_KEPT

    def guess(self, clues: Array, unrest: Array, lag: Array) -> tuple[Array, Array]:
        floor = self._typical * lag**0.25
        size = np.zeros(len(lag))
        if self._error:
            size = self._error.predict(np.column_stack([unrest, floor]), lag)
        return self._change.predict(clues, lag), np.clip(size, 0.25 * floor, self._largest) + 1e-9

    def with_interval(self, level: Array, size: Array, tilt: Array) -> Array:
        """If the odds of silence grow as exp(tilt × level), a normal belief rises by tilt × σ²."""
        deviation = DEVIATION_PER_MEAN_ERROR * size
        shift = np.minimum(tilt * deviation, 1.0) * deviation
        low, high = self._reach
        return np.stack([level + shift, level + low * size, level + shift + high * size])

    def learn(
        self, clues: Array, unrest: Array, lag: Array, change: Array, stakes: Array, regret: Array
    ) -> None:
        """`stakes` is what an error costs, as known beforehand; `regret` what a miss then cost."""
        guessed, size = self.guess(clues, unrest, lag)
        error = np.abs(change - guessed)
        self._largest = max(self._largest, float(np.quantile(np.abs(change), 0.9)))
        if self._error is None or not self._typical:
            self._typical = float(np.mean(error / lag**0.25))
            self._error = Ridge(np.append(np.zeros(unrest.shape[1]), 1.0))
            size = self._typical * lag**0.25 + 1e-9
        else:
            self._ratios = np.append(self._ratios, (change - guessed) / size)[-ERRORS_KEPT:]
            self._ratio_weights = np.append(self._ratio_weights, regret)[-ERRORS_KEPT:]
        # Weighted by the inverse error, least squares becomes least absolute error.
        self._change.learn(clues, lag, change, stakes / np.maximum(error, 0.5 * size))
        floor = self._typical * lag**0.25
        self._error.learn(np.column_stack([unrest, floor]), lag, error, stakes / (size + floor))
        if len(self._ratios) >= 100:
            low = np.quantile(self._ratios, 0.05)
            high = np.quantile(
                self._ratios, 0.95, weights=self._ratio_weights, method="inverted_cdf"
            )
            self._reach = (min(low, 0.0), max(high, 0.0))


def _shares(lag: Array) -> Array:
    position = np.clip(np.log(lag) / np.log(KNOT_RATIO), 0, KNOTS - 1)
    return np.asarray(np.maximum(1 - np.abs(position[:, None] - np.arange(KNOTS)), 0))

"""Streaming anomaly detectors to compare with. Each scores a row, and then learns it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import stumpy
from river import anomaly, preprocessing

from bench.datasets import Series

SHINGLE = 4
PATTERN = 32


def half_space_trees(series: Series) -> np.ndarray:
    trees = anomaly.HalfSpaceTrees(n_trees=10, height=8, window_size=250, seed=42)
    model, rows, scores = preprocessing.MinMaxScaler() | trees, series.values, []
    if rows.shape[1] == 1:
        padded = np.pad(rows[:, 0], (SHINGLE - 1, 0), "edge")
        rows = np.lib.stride_tricks.sliding_window_view(padded, SHINGLE)
    for row in rows.tolist():
        features = dict(enumerate(row))
        scores.append(model.score_one(features))
        model.learn_one(features)
    return np.array(scores)


def gaussian(series: Series) -> np.ndarray:
    def scores(values: list[float]) -> Iterator[float]:
        scorer = anomaly.GaussianScorer(window_size=1000, grace_period=100)
        for value in values:
            yield scorer.score_one(None, value)
            scorer.learn_one(None, value)

    return np.max([list(scores(values)) for values in series.values.T.tolist()], axis=0)


def robust_z(series: Series) -> np.ndarray:
    table = pd.DataFrame(series.values)
    past = table.shift().rolling(1000, min_periods=10)
    spread = (past.quantile(0.75) - past.quantile(0.25)) / 1.349
    spread = spread.where(spread > 0, (past.max() - past.min()) / 6) + 1e-12
    return ((table - past.median()).abs() / spread).max(axis=1).fillna(0).to_numpy()


def stumpi(series: Series) -> np.ndarray:
    """Not normalised, which suits these sets far better."""
    scores = np.zeros(series.values.shape)
    for channel, values in enumerate(_standardised(series)):
        stream = stumpy.stumpi(values[: series.warm_up], PATTERN, egress=True, normalize=False)
        for row in range(series.warm_up, len(values)):
            stream.update(values[row])
            scores[row, channel] = stream.left_P_[-1]
    return scores.mean(1)


def _standardised(series: Series) -> np.ndarray:
    warm = series.values[: series.warm_up]
    return np.ascontiguousarray(((series.values - warm.mean(0)) / (warm.std(0) + 1e-9)).T)

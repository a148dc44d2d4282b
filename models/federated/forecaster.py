"""The forecaster: how PM2.5 will have changed in six hours, as a weighted sum of a few signs."""

import numpy as np
from numpy.typing import NDArray

from tocsin.models.federated.learner import Array, Examples, Recipe

HORIZON_H = 6
FLOOR_UG_M3 = 20.0
MEAN_SPANS_H = (4, 24, 72)
DAYS_BACK = 7
LABEL_WEIGHT = 5.0
WEIGHT_COUNT = len(MEAN_SPANS_H) + 5
SMOKE = Recipe(WEIGHT_COUNT)


def level_of(pm25: Array) -> Array:
    return np.log(np.maximum(pm25, -FLOOR_UG_M3 / 2) + FLOOR_UG_M3)


def signs_of(hourly: Array, first_solar_hour: float) -> Array:
    """A row for each hour, from that hour and earlier ones. NaN in `hourly` is a gap."""
    level = level_of(hourly)
    hours, seen = np.arange(len(level)), ~np.isnan(level)
    held = level[np.maximum.accumulate(np.where(seen, hours, 0))]
    sums, counts = (np.cumsum([0, *part]) for part in (np.nan_to_num(level), seen))

    def mean(end_h: NDArray[np.int64], span_h: int) -> Array:
        first, stop = (np.clip(edge, 0, len(level)) for edge in (end_h + 1 - span_h, end_h + 1))
        count = counts[stop] - counts[first]
        return np.asarray((sums[stop] - sums[first]) / np.where(count, count, np.nan))

    days_ago = hours - 24 * np.arange(1, DAYS_BACK + 1)[:, None] + 1
    earlier = np.clip(mean(days_ago + HORIZON_H, 3) - mean(days_ago, 3), -1, 1)
    angle = (first_solar_hour + hours) * np.pi / 12
    signs = [
        *(mean(hours, span_h) - held for span_h in MEAN_SPANS_H),
        held[np.maximum(hours - 1, 0)] - held,
        earlier[0],
        np.nansum(earlier, axis=0) / (1 + (~np.isnan(earlier)).sum(axis=0)),
        0.3 * np.sin(angle),
        0.3 * np.cos(angle),
    ]
    return np.nan_to_num(np.stack(signs, axis=1))


def examples_of(
    hourly: Array, first_solar_hour: float, labels: dict[int, float] | None = None
) -> Examples:
    """`labels` are values by hour from a drone or an operator, which outweigh the node's own."""
    outcome, weight = hourly.copy(), np.ones(len(hourly))
    for hour, pm25 in (labels or {}).items():
        outcome[hour], weight[hour] = pm25, LABEL_WEIGHT
    change = level_of(outcome[HORIZON_H:]) - level_of(hourly[:-HORIZON_H])
    known = np.flatnonzero(~np.isnan(change))
    signs = signs_of(hourly, first_solar_hour)
    return Examples(signs[known], change[known], weight[HORIZON_H:][known])


def forecast(weights: Array, hourly: Array, first_solar_hour: float) -> Array:
    """For each hour, the PM2.5 expected six hours later. Zero weights give the last value."""
    level = level_of(hourly) + signs_of(hourly, first_solar_hour) @ weights
    return np.asarray(np.maximum(np.exp(level) - FLOOR_UG_M3, 0.0))

"""Slow sensor drift, seen as a steady trend away from the neighbours in clean air."""

import warnings

import numpy as np

from tocsin.models.imputation.field import Array, Field

DAYS_MIN = 10
DAYS_KEPT = 120
NEIGHBOURS = 8
NEIGHBOURS_MIN = 2  # Against one alone, nobody can say which of the two drifts.
CLEAN_UG_M3 = 20.0
TREND_SHARE = 0.85  # Of all pairs of days, this many must lean the same way.


def daily_offset(own: Array, others: Array, is_smoke: bool) -> float:
    """How far a day's readings lay above the neighbours'. NaN if that day cannot tell."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN rows.
        around = np.nanmedian(others, axis=1)
        usable = (~np.isnan(others)).sum(axis=1) >= NEIGHBOURS_MIN
        if is_smoke:  # In smoke, sites really differ.
            usable &= around < CLEAN_UG_M3
        return float(np.nanmedian((own - around)[usable])) if usable.mean() > 0.25 else np.nan


def drift_per_day(offsets: Array) -> float:
    """The Theil–Sen slope of daily offsets, or zero unless the trend is plain."""
    days = np.flatnonzero(~np.isnan(offsets))
    if len(days) < DAYS_MIN:
        return 0.0
    early, late = (days[side] for side in np.triu_indices(len(days), 1))
    slopes = (offsets[late] - offsets[early]) / (late - early)
    plain = max((slopes > 0).mean(), (slopes < 0).mean()) >= TREND_SHARE
    return float(np.median(slopes)) if plain else 0.0


def find_drift(field: Field, live: bool = False) -> Array:
    """What to subtract from each cell. With `live`, each day uses only the days before it."""
    steps, count = field.values.shape
    day_of = (np.arange(steps) * field.step_s // 86_400).astype(int)
    days = np.split(field.values, np.flatnonzero(np.diff(day_of)) + 1)
    drift = np.zeros((day_of[-1] + 1, count))
    points_m = field.points_m(field.places) if field.places else None
    for station in range(count):
        others = np.delete(np.arange(count), station)
        if points_m is not None:
            others = others[np.argsort(np.abs(points_m[others] - points_m[station]))[:NEIGHBOURS]]
        offsets = np.full(len(drift), np.nan)
        offsets[np.unique(day_of)] = [
            daily_offset(day[:, station], day[:, others], field.is_smoke) for day in days
        ]
        if live:
            for day in range(DAYS_MIN, len(drift)):
                recent = offsets[max(day - DAYS_KEPT, 0) : day]
                drift[day, station] = drift_today(recent, drift[day - 1, station])
        else:
            drift[:, station] = drift_per_day(offsets[-8 * DAYS_KEPT :]) * np.arange(len(drift))
    return np.asarray(drift[day_of])


def drift_today(offsets: Array, yesterday: float) -> float:
    """From the daily offsets so far, of which `DAYS_KEPT` are enough."""
    per_day = drift_per_day(offsets)
    return per_day * len(offsets) if len(offsets) < DAYS_KEPT else yesterday + per_day

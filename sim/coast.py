"""Recorded tide gauges and buoys, played to simulated nodes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tocsin.runtime.clock import iso_time
from tocsin.runtime.errors import InputError
from tocsin.runtime.logs import Log, by_site, read_log

QUANTITIES = ("water_level", "predicted_tide", "wave_height", "wave_period", "pressure")
GAP_S = 2 * 3600.0  # A row older than this is no reading.
STORM_WINDOW_S = 72 * 3600.0
HIGH_WATER_M = 0.3  # Above the usual high tide.


class Recording:
    """Each row holds until the next, so that no node sees the future."""

    def __init__(self, paths: Sequence[Path], start_s: float, duration_s: float) -> None:
        sites = by_site(map(read_log, paths))
        if len(sites) > 1:
            raise InputError(f"gauges: {paths[0]} and its like hold {len(sites)} sites; give one")
        log = sites[0]
        rows = slice(*log.times_s.searchsorted((start_s - GAP_S, start_s + duration_s)))
        self.times_s = log.times_s[rows] - start_s
        if not len(self.times_s):
            span = f"{iso_time(log.times_s[0])} to {iso_time(log.times_s[-1])}"
            raise InputError(f"gauges: {log.name} runs from {span}; set `start` within that")
        self.series = {q: s[rows] for q in QUANTITIES if (s := _series(log, q)) is not None}
        if not {"water_level", "wave_height"} & set(self.series):
            raise InputError(f"gauges: {log.name} has no column of water level or wave height")

    def at(self, time_s: float) -> dict[str, float]:
        row = int(self.times_s.searchsorted(time_s, "right")) - 1
        fresh = row >= 0 and time_s - self.times_s[row] <= GAP_S
        return {name: s.item(row) if fresh else math.nan for name, s in self.series.items()}


def _series(log: Log, quantity: str) -> np.ndarray | None:
    columns = [channel.quantity == quantity for channel in log.channels]
    return np.fmin.reduce(log.values[:, columns], axis=1) if any(columns) else None


class Storm(NamedTuple):
    """The truth, in hindsight: the highest water, and every time that it stood high."""

    peak_s: float
    peak_m: float
    high_s: list[float]

    def is_near(self, time_s: float) -> bool:
        return any(abs(time_s - high_s) <= STORM_WINDOW_S for high_s in self.high_s)


def storm_in(recordings: Sequence[Recording]) -> Storm | None:
    peaks, high_s = [], []
    for recording in recordings:
        levels_m = recording.series.get("water_level", np.full(len(recording.times_s), np.nan))
        times_s, levels_m = recording.times_s[~np.isnan(levels_m)], levels_m[~np.isnan(levels_m)]
        if len(times_s):
            days = np.unique(times_s // 86_400, return_index=True)[1]
            rises_m = levels_m - np.percentile(np.maximum.reduceat(levels_m, days), 35)
            top = rises_m.argmax()
            peaks.append((rises_m.item(top), times_s.item(top), levels_m.item(top)))
            high_s += times_s[rises_m >= HIGH_WATER_M].tolist()
    return Storm(*max(peaks)[1:], high_s) if high_s else None

"""Twelve hurricanes at two Gulf tide gauges, replayed with thresholds that know only the past."""

import csv
import heapq
from pathlib import Path

import numpy as np
import pandas as pd

from bench.common import Figure, data_folder, publish
from tocsin.models.rules import Rules
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.logs import Log, by_site, read_log
from tocsin.runtime.logs.times import parse_time

HOUR_S = 3600.0
WINDOW_S = 72 * HOUR_S
ALARM_GAP_S = 24 * HOUR_S
STATIONS = {  # The gauge, its buoy, and the span that is scored.
    "8761724": ("coops/grand_isle", "ndbc", "2001-11-06", "2008-11-04"),
    "8725520": ("coops/fort_myers", None, "2000-01-01", "2006-01-01"),
}


def alert_times_s(gauge: Log, buoy: Log | None, until_s: float) -> np.ndarray:
    """Every row at which the gauge's node reports a surge."""
    logs = [gauge, buoy] if buoy else [gauge]
    nodes = [Rules(log.channels, DetectionSettings()) for log in logs]
    rows = (
        [(t, n, row) for row, t in enumerate(log.times_s.tolist())] for n, log in enumerate(logs)
    )
    found = []
    for time_s, number, row in heapq.merge(*rows):
        if time_s > until_s:
            break
        cells = zip(logs[number].channels, logs[number].values[row].tolist(), strict=True)
        alerts = nodes[number].step(time_s, {c.name: v for c, v in cells if v == v}).alerts
        if number == 0 and alerts:
            found.append(time_s)
        elif number and nodes[1].surge.precursor:
            nodes[0].surge.hear("buoy", time_s, nodes[1].surge.precursor)
    return np.array(found)


def level_of(gauge: Log) -> pd.Series:
    columns = [c.quantity == "water_level" for c in gauge.channels]
    level = np.fmin.reduce(gauge.values[:, columns], axis=1)
    return pd.Series(level, pd.to_datetime(gauge.times_s, unit="s")).dropna()


def level_rule_times_s(gauge: Log) -> np.ndarray:
    """The peer: above the level that one day in 30 reached during the past year."""
    level = level_of(gauge)
    limit = level.resample("D").max().rolling(365, min_periods=30).quantile(29 / 30).shift()
    above = level[level > limit.reindex(level.index, method="ffill")]
    return above.index.as_unit("s").astype("int64").to_numpy(float)


def score(times_s: np.ndarray, peaks_s: list[float], measured_s: np.ndarray) -> tuple[list, float]:
    """Hours of warning for each storm, or None for a miss; and false alarms for 720 calm hours."""

    def calm(moments_s: np.ndarray) -> np.ndarray:
        return np.abs(moments_s[:, None] - peaks_s).min(1) > WINDOW_S

    times_s = times_s[(measured_s[0] <= times_s) & (times_s <= measured_s[-1])]
    alarms_s = [-np.inf]
    for time_s in times_s:
        if time_s - alarms_s[-1] >= ALARM_GAP_S:
            alarms_s.append(time_s)
    ahead = [[p - t for t in times_s if 0 <= p - t <= WINDOW_S] for p in peaks_s]
    leads_h = [float(max(each)) / HOUR_S if each else None for each in ahead]
    return leads_h, 720 * calm(np.array(alarms_s[1:])).sum() / calm(measured_s).sum()


def figures(folder: Path) -> list[Figure]:
    with (folder / "coops/storm_peaks.csv").open() as file:
        storms = list(csv.DictReader(file))
    results = {"surge": [], "surge_gauge_alone": [], "level_rule": []}
    for station, (gauge_name, buoy_name, *span) in STATIONS.items():
        gauge, buoy = (
            name and by_site(map(read_log, (folder / name).iterdir()))[0]
            for name in (gauge_name, buoy_name)
        )
        from_s, to_s = map(parse_time, span)
        measured_s = np.unique(level_of(gauge).index.as_unit("s").astype("int64"))
        measured_s = measured_s[(from_s <= measured_s) & (measured_s < to_s)]
        peaks_s = [parse_time(s["peak_utc"]) for s in storms if s["station"] == station]
        alone_s = alert_times_s(gauge, None, to_s)
        fused_s = alert_times_s(gauge, buoy, to_s) if buoy else alone_s
        for name, times_s in zip(
            results, (fused_s, alone_s, level_rule_times_s(gauge)), strict=True
        ):
            results[name].append(score(times_s, peaks_s, measured_s))

    found = []
    for name, stations in results.items():
        leads_h = [lead for leads, _ in stations for lead in leads]
        print(f"{name}: hours of warning {leads_h}")
        ours = name == "surge"
        lead_h, rate = np.median([h or 0 for h in leads_h]), max(rate for _, rate in stations)
        seen = sum(lead is not None for lead in leads_h)
        found += [
            Figure(f"{name}_storms", seen, "real data", at_least=12 if ours else None),
            Figure(f"{name}_lead_h", lead_h, "real data", at_least=24 if ours else None),
            Figure(f"{name}_false_per_month", rate, "real data", at_most=1 if ours else None),
        ]
    return found


if __name__ == "__main__":
    publish(figures(data_folder() / "detect"))

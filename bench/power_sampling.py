"""Whole nodes that sample real smoke logs, adaptively and once a minute."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import Figure
from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import PowerSettings
from tocsin.runtime import Agent, on
from tocsin.runtime.logs import read_log
from tocsin.runtime.messages import Sample, by_quantity
from tocsin.sim.harness import Testbed
from tocsin.sim.sensor import AWAKE_W, WARM_UP_S

LOGS = ("exports/aeroqual_aqy_wildfire_2018.csv", "purpleair_minute/seattle_2018_smoke.csv.gz")
SMOKE_UG_M3 = 35.0
ONSET_AFTER_CLEAN_MIN = 60
ONSET_LASTS_MIN = 10
NODES: dict[str, dict[str, Any]] = {
    "fixed": {"sampling": SamplingSettings(60, 60, 60)},
    # With no energy to spare, sensing gets its floor. With plenty, the node samples more often.
    "frugal": {"power": PowerSettings(cap_mw=650)},
    "ample": {},
}

type Floats = NDArray[np.float64]


def minutes_of(path: Path) -> list[dict[str, float]]:
    """The air in each minute. The log's gaps are closed up."""
    log = read_log(path)
    names = [channel.name for channel in log.channels]
    airs = []
    for gap_s, row in zip(np.diff(log.times_s), log.values.tolist(), strict=False):
        air = by_quantity(log.channels, {n: v for n, v in zip(names, row, strict=True) if v == v})
        if "pm25" in air:
            airs += [air] * min(round(gap_s / 60), 3)
    return airs


def sample_times_s(airs: list[dict[str, float]], sections: dict[str, Any]) -> Floats:
    times_s = []

    class Clerk(Agent):
        @on
        def note(self, sample: Sample) -> None:
            if not sample.imputed:
                times_s.append(bed.network.now_s)

    with Testbed(Clerk, **sections) as bed:
        bed.sunlight_w_m2 = 500
        bed[0].station.sensor.measure = lambda air, now_s, warmth: airs[int(now_s // 60)]
        bed.network.run_until(60 * len(airs) - 1)
    return np.array(times_s)


def sampling_figures(folder: Path) -> Iterator[Figure]:
    joules, lags_s = dict.fromkeys(NODES, 0.0), []
    for name in LOGS:
        airs = minutes_of(folder / name)
        smoky = np.array([air["pm25"] for air in airs]) >= SMOKE_UG_M3
        clean_days = np.flatnonzero(np.bincount(np.arange(len(airs)) // 1440, smoky) == 0)
        times_s = {node: sample_times_s(airs, sections) for node, sections in NODES.items()}
        for node, at_s in times_s.items():
            on_s = np.minimum(np.diff(at_s), WARM_UP_S)
            joules[node] += AWAKE_W * on_s[np.isin(at_s[1:] // 86_400, clean_days)].sum()
        for minute in np.flatnonzero(smoky[:-ONSET_LASTS_MIN]):
            before = smoky[max(minute - ONSET_AFTER_CLEAN_MIN, 0) : minute]
            if smoky[minute : minute + ONSET_LASTS_MIN].all() and before.mean() < 0.5 > before[-1]:
                frugal_s, fixed_s = (times_s[node] for node in ("frugal", "fixed"))
                seen_s = [at_s[at_s.searchsorted(minute * 60)] for at_s in (frugal_s, fixed_s)]
                lags_s.append(seen_s[0] - seen_s[1])
    source = "real data"
    yield Figure("sampling_energy_saving", joules["fixed"] / joules["frugal"], source, at_least=4)
    yield Figure("sampling_saving_with_ample_sun", joules["fixed"] / joules["ample"], source)
    yield Figure("smoke_onsets", len(lags_s), source)
    yield Figure("onset_later_worst_min", max(lags_s) / 60, source, at_most=5)
    yield Figure("onset_later_mean_min", float(np.mean(lags_s)) / 60, source)

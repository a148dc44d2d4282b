"""Imputation on the Camp Fire's masks, beside a spatial Kalman filter."""

import csv
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from bench.camp_fire import FOLDER, distances_km, read_field
from bench.common import Figure, publish
from tocsin.models.imputation.field import Field
from tocsin.models.imputation.fill import impute
from tocsin.models.imputation.table import read_station_table
from tocsin.runtime.geo import Place

KINDS = ("mnar", "random", "blocks", "area")
HEAVY_UG_M3 = 150


def reference_filter(values: np.ndarray, km: np.ndarray) -> np.ndarray:
    """A slow and a fast part for each station, with constants set for this very event."""
    count = len(km)
    eye, zero = np.eye(count), np.zeros_like(km)
    fast = 0.012 * np.exp(-km / 40) + 0.008 * eye
    kicks = np.block([[0.0015 * np.exp(-km / 150) + 0.0001 * eye, zero], [zero, fast]])
    spread = np.block([[0.1 * np.exp(-km / 150) + 0.02 * eye, zero], [zero, fast / (1 - 0.88**2)]])
    state, fade = np.repeat([np.log(30), 0.0], count), np.repeat([1.0, 0.88], count)
    estimates = []
    for level in np.log(values + 20):
        state, spread = state * fade, spread * np.outer(fade, fade) + kicks
        seen = np.flatnonzero(~np.isnan(level))
        cross = spread[:, seen] + spread[:, seen + count]
        gain = cross @ np.linalg.inv(cross[seen] + cross[seen + count] + 0.001 * np.eye(len(seen)))
        state = state + gain @ (level[seen] - state[seen] - state[seen + count])
        spread = spread - gain @ cross.T
        spread = (spread + spread.T) / 2
        estimates.append(state[:count] + state[count:])
    return np.maximum(np.exp(estimates) - 20, 0)


def scores(field: Field, kind: str) -> dict[str, float]:
    runs, km = defaultdict(list), distances_km(field)
    for seed in (1, 2, 3):
        hidden = read_station_table(FOLDER / f"masks/{kind}_{seed}.csv.gz").values == 1
        masked = replace(field, values=np.where(hidden, np.nan, field.values))
        live, truth = impute(masked, live=True), field.values[hidden]
        guess, lower, upper = live.values[hidden], live.lower[hidden], live.upper[hidden]
        heavy, covered = truth > HEAVY_UG_M3, (lower <= truth) & (truth <= upper)
        for name, value in {
            "mae": np.abs(guess - truth),
            "filter_mae": np.abs(reference_filter(masked.values, km)[hidden] - truth),
            "offline_mae": np.abs(impute(masked).values[hidden] - truth),
            "recall_gt150": guess[heavy] > HEAVY_UG_M3,
            "precision_gt150": heavy[guess > HEAVY_UG_M3],
            "cover90": covered,
            "cover90_gt150": covered[heavy],
            "mean_width": upper - lower,
        }.items():
            runs[name].append(value.mean())
    return {name: float(np.mean(values)) for name, values in runs.items()}


def best_published_mae(kind: str) -> float:
    by_method = defaultdict(list)
    for row in csv.DictReader((FOLDER / "baselines.csv").read_text().splitlines()):
        if row["mask"] == kind:
            by_method[row["method"]].append(float(row["mae"]))
    return round(float(min(map(np.mean, by_method.values()))), 2)


def generated_cpu_s(stations: int) -> float:
    random = np.random.default_rng(0)
    at_km = random.uniform(0, 25 * stations**0.5, (stations, 2))
    waves = np.sin(at_km @ random.normal(0, 0.02, (2, 30)) + random.uniform(0, 6, 30))
    values = 30 * np.exp(random.normal(0, 0.03, (360, 30)).cumsum(axis=0) @ waves.T)
    values[random.random(values.shape) < 0.2] = np.nan
    field = Field(values, 3600, [Place(38, -121).moved(*1000 * at) for at in at_km])
    began_s = time.process_time()
    impute(field, live=True)
    return time.process_time() - began_s


def main() -> None:
    field = read_field()
    by_kind = {kind: scores(field, kind) for kind in KINDS}
    mnar, real = by_kind["mnar"], "real data"
    small_s, large_s = generated_cpu_s(500), generated_cpu_s(2000)
    publish(
        [
            Figure("mae", mnar["mae"], real, at_most=29),
            Figure("filter_mae", mnar["filter_mae"], real),
            Figure("recall_gt150", mnar["recall_gt150"], real, at_least=0.7),
            Figure("precision_gt150", mnar["precision_gt150"], real, at_least=0.75),
            Figure("cover90", mnar["cover90"], real),
            Figure("cover90_gt150", mnar["cover90_gt150"], real, at_least=0.85),
            Figure("mean_width", mnar["mean_width"], real, at_most=130),
            *(
                Figure(f"{kind}_mae_vs_filter", s["mae"] / s["filter_mae"], real, at_most=1.02)
                for kind, s in by_kind.items()
                if kind != "mnar"
            ),
            *(
                Figure(
                    f"offline_{kind}_mae", s["offline_mae"], real, at_most=best_published_mae(kind)
                )
                for kind, s in by_kind.items()
            ),
            Figure("cpu_s_2000_stations", large_s, "generated"),
            Figure("cpu_per_station_2000_vs_500", large_s / small_s / 4, "generated"),
        ]
    )


if __name__ == "__main__":
    main()

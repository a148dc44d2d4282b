"""The labelled sets that score the detector, and the metrics of their authors."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

SKAB_WARM_UP = 400


class Series(NamedTuple):
    name: str
    values: np.ndarray  # A column for each channel.
    labels: np.ndarray
    warm_up: int  # Rows that are not scored.


def nab(folder: Path) -> Iterator[Series]:
    for name, windows in json.loads((folder / "combined_windows.json").read_text()).items():
        table = pd.read_csv(folder / f"{name}.gz", parse_dates=["timestamp"])
        labels = np.zeros(len(table), bool)
        for start, end in windows:
            labels |= table.timestamp.between(start, end).to_numpy()
        warm_up = min(int(0.15 * len(table)), 750)
        if labels[warm_up:].any():
            yield Series(name, table[["value"]].to_numpy(float), labels, warm_up)


def skab(folder: Path) -> Iterator[Series]:
    for path in sorted(folder.glob("*/*.csv.gz")):
        table = pd.read_csv(path, sep=";")
        if "anomaly" in table:
            values, labels = table.iloc[:, 1:9].to_numpy(float), table.anomaly.to_numpy() > 0
            yield Series(f"{path.parent.name}/{path.name}", values, labels, SKAB_WARM_UP)


def ucr(path: Path) -> tuple[list[np.ndarray], list[str]]:
    """The cases of a `.ts` file, each with a column for each channel, and their classes."""
    cases, classes = [], []
    for line in gzip.decompress(path.read_bytes()).decode().splitlines():
        if line.strip() and line[0] not in "#@%":
            *channels, label = line.split(":")
            cases.append(np.array([channel.split(",") for channel in channels], float).T)
            classes.append(label.strip())
    return cases, classes

"""How the work is cut up."""

from collections.abc import Iterator

import numpy as np

from tocsin.models.imputation.field import Indexes

BATCH = 4000


def blocks(steps: int, growth: float) -> Iterator[range]:
    """Runs of rows, each `growth` times as long as all before it: the first rows teach most."""
    start = 0
    while start < steps:
        stop = start + max(int(start * growth), 1)
        yield range(start, min(stop, steps))
        start = stop


def batches(cells: np.ndarray, first_step: int = 0) -> Iterator[tuple[Indexes, Indexes]]:
    """The steps and stations where `cells` is true, a few thousand at a time."""
    step, station = np.nonzero(cells)
    for at in range(0, len(step), BATCH):
        yield step[at : at + BATCH] + first_step, station[at : at + BATCH]

"""Distributions with 95% intervals that assume no shape, and hold for few runs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv

TAIL = 0.025


class Estimate(NamedTuple):
    """Infinite for `never`, and for a bound that so few runs cannot give."""

    value: float
    low: float
    high: float


def share(hits: Sequence[bool], independent: int) -> Estimate:
    """Clopper and Pearson's interval. Runs of one fire count as one among the `independent`."""
    mean = sum(hits) / len(hits)
    yes, no = mean * independent, (1 - mean) * independent
    low = float(betaincinv(yes, no + 1, TAIL)) if yes else 0.0
    return Estimate(mean, low, float(betaincinv(yes + 1, no, 1 - TAIL)) if no else 1.0)


def quantile(values: Sequence[float], level: float, independent: int) -> Estimate:
    """Between two of the values themselves, whose ranks the binomial distribution gives."""
    ordered, counts = sorted(values), np.arange(independent + 1)
    below = bdtr(counts, independent, level)
    low_rank, high_rank = int((below <= TAIL).sum()), int((below < 1 - TAIL).sum()) + 1

    def ranked(rank: float) -> float:
        return ordered[math.ceil(round(rank * len(ordered) / independent, 9)) - 1]

    return Estimate(
        ranked(level * independent),
        ordered[(low_rank - 1) * len(ordered) // independent] if low_rank else -math.inf,
        ranked(high_rank) if high_rank <= independent else math.inf,
    )

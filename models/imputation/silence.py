"""The silence itself is evidence: sensors die where the smoke is thick."""

import numpy as np

from tocsin.models.imputation.clues import Clues
from tocsin.models.imputation.field import Array, Indexes

PRIOR_GAPS = 20.0  # As many gaps that say nothing of the level.
TILT_BESIDE_FIRE = 2.0  # An assumption: a node seldom has a past fire to learn it from.


def silence_tilt(clues: Clues, known_steps: int, step: Indexes, station: Indexes) -> Array:
    """How fast the log odds of silence rise with the level, at these cells.

    It is learnt from the last readings before the gaps in the first `known_steps` rows.
    """
    if not clues.field.is_smoke:
        return np.zeros(len(step))
    (fell, fell_mean, fell_variance), (_, mean, variance) = (
        _moments(sums[known_steps]) for sums in (clues.before_gap_sums, clues.reading_sums)
    )
    slope = max(fell_mean - mean, 0.0) / max((variance + fell_variance) / 2, 0.05)
    return slope * fell / (fell + PRIOR_GAPS) + TILT_BESIDE_FIRE * clues.danger(step, station)


def _moments(sums: Array) -> tuple[float, float, float]:
    count, total, squares = sums.tolist()
    mean = total / max(count, 1)
    return count, mean, squares / max(count, 1) - mean**2

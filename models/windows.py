"""What the detector keeps of a channel's last samples: shapes at four scales, level and spread."""

import numpy as np

from tocsin.models.encoder import Embed, Floats
from tocsin.models.folder import SCALES, WINDOW

HISTORY = WINDOW * max(SCALES)
LEVEL_SAMPLES = 32
RECENT_SAMPLES = 4
SHAPE_WEIGHT = 0.25
VIEWS = WINDOW * len(SCALES)
SKETCH = VIEWS + 3  # The centred views, then the level, the recent level and the spread.


def _sketcher() -> Floats:
    """One product with this gives a history's views and levels, and its end less its level."""
    matrix = np.zeros((HISTORY, VIEWS + 2 + LEVEL_SAMPLES), np.float32)
    columns = iter(matrix.T)

    def add_means(count: int, samples: int, centred: bool, weight: float = 1.0) -> None:
        """Of the last `count` stretches of so many samples, oldest first."""
        start = HISTORY - count * samples
        for place, column in zip(range(start, HISTORY, samples), columns, strict=False):
            column[start:] = offset = -centred * weight / (count * samples)
            column[place : place + samples] = offset + weight / samples

    for scale in SCALES:
        add_means(WINDOW, scale, centred=True)
    add_means(1, LEVEL_SAMPLES, centred=False)
    add_means(1, RECENT_SAMPLES, centred=False)
    add_means(LEVEL_SAMPLES, 1, centred=True, weight=LEVEL_SAMPLES**-0.5)
    return matrix


_SKETCHER = _sketcher()


def sketch(histories: Floats) -> Floats:
    """A row of `SKETCH` numbers for each row of `HISTORY` samples. It needs no model."""
    newest = histories[:, -1:]  # Taken off first, or rounding gives a flat line a shape.
    product: Floats = (histories - newest) @ _SKETCHER
    end = product[:, VIEWS + 2 :]
    product[:, VIEWS + 2] = np.sqrt(np.einsum("ij,ij->i", end, end))
    product[:, VIEWS : VIEWS + 2] += newest
    return product[:, :SKETCH]


def shapes(sketches: Floats, embed: Embed) -> tuple[Floats, Floats]:
    """The embedding and the deviation of each view."""
    views = sketches[:, :VIEWS].reshape(-1, WINDOW)
    deviations = np.sqrt(np.einsum("ij,ij->i", views, views) * np.float32(1 / WINDOW))[:, None]
    return embed(views / (deviations + np.float32(1e-30))), deviations


def patterns(sketches: Floats, embed: Embed | None) -> Floats:
    """An embedding knows shape but not size, so it is scaled, and joined by level and spread."""
    if not embed:
        return sketches[:, VIEWS:].copy()
    embeddings, deviations = shapes(sketches, embed)
    embeddings *= deviations * np.float32(SHAPE_WEIGHT)
    return np.concatenate((embeddings.reshape(len(sketches), -1), sketches[:, VIEWS:]), axis=1)

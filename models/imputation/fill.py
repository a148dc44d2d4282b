"""Estimate every missing cell, with a 90% interval.

Nothing is fixed to one kind of network. As the rows go by, readings are hidden on purpose and
guessed from the clues, and those errors set the weights for the real gaps that follow.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tocsin.models.imputation.bridge import fill_between
from tocsin.models.imputation.clues import PRIOR, Clues
from tocsin.models.imputation.field import Array, Field
from tocsin.models.imputation.regression import Guesser
from tocsin.models.imputation.schedule import batches, blocks
from tocsin.models.imputation.silence import silence_tilt
from tocsin.runtime.blas import one_blas_thread

PRACTICE_MAX = 2000  # In each block of rows.
PRACTICE_FOR_LATEST = (300, 900)
BLOCK_GROWTH = 1 / 16
CLUES_SHARE = 0.4  # Beside the filter's, once they have had enough practice.


@dataclass(frozen=True)
class Filled:
    """Measured cells hold their value in all three."""

    values: Array  # NaN only where nothing around had been seen at all.
    lower: Array
    upper: Array


@one_blas_thread()
def impute(
    field: Field, live: bool = False, progress: Callable[[float], None] = lambda share: None
) -> Filled:
    """Fill the whole field. With `live`, each estimate uses only its own row and earlier ones."""
    steps = len(field.values)
    clues, guesser = Clues(field), Guesser(np.array(list(PRIOR.values())))
    estimates = np.full((3, *field.values.shape), np.nan)
    for rows in blocks(steps, BLOCK_GROWTH):
        clues.look_back(rows.start)
        if live:
            _fill_forward(clues, guesser, rows, estimates)
        _practise(clues, guesser, rows, PRACTICE_MAX)
        progress(rows.stop / steps * (1.0 if live else 0.5))
    if not live:
        backward = Clues(field.reversed())
        # Gaps at the two ends have one side only.
        for side, view in ((backward, estimates[:, ::-1]), (clues, estimates)):
            side.look_back(steps)
            _fill_forward(side, guesser, range(steps), view)
        fill_between(clues, backward, estimates)
    return Filled(*_finish(clues, estimates, live))


def impute_latest(field: Field) -> Filled:
    """Only the last row, with less practice: what a node runs on its recent history."""
    last = len(field.values) - 1
    clues, guesser = Clues(field, filter_from=last), Guesser(np.array(list(PRIOR.values())))
    clues.look_back(last)
    for count in PRACTICE_FOR_LATEST:
        _practise(clues, guesser, range(last), count)
    estimates = np.full((3, *field.values.shape), np.nan)
    _fill_forward(clues, guesser, range(last, last + 1), estimates)
    return Filled(*_finish(clues, estimates, live=True)[:, last])


def _practise(clues: Clues, guesser: Guesser, rows: range, count: int) -> None:
    step, station, lag = clues.practice_cells(rows, count, seed=rows.start + count)
    last = np.where(step >= lag, clues.last_seen[np.maximum(step - lag, 0), station], -1)
    step, station, last = step[last >= 0], station[last >= 0], last[last >= 0]
    if len(step):
        known, truth = clues.levels[last, station], clues.levels[step, station]
        lags = (step - last).astype(float)
        guesser.learn(
            *clues.of(step, last, station), lags, truth - known, *clues.stakes(known, truth)
        )


def _fill_forward(clues: Clues, guesser: Guesser, rows: range, estimates: Array) -> None:
    block = slice(rows.start, rows.stop)
    gaps = ~clues.seen[block] & (clues.last_seen[block] >= 0)
    for step, station in batches(gaps, rows.start):
        last = clues.last_seen[step, station]
        change, size = guesser.guess(*clues.of(step, last, station), (step - last).astype(float))
        filtered = clues.filled[step, station]
        gap = np.clip(clues.levels[last, station] + change - filtered, -2 * size, 2 * size)
        level = filtered + CLUES_SHARE * guesser.maturity * gap
        tilt = silence_tilt(clues, rows.start, step, station)
        estimates[:, step, station] = guesser.with_interval(level, size, tilt)


def _finish(clues: Clues, estimates: Array, live: bool) -> Array:
    # A station that has given no reading yet can only be like those around it.
    known = np.where(clues.seen, clues.levels, estimates[0])
    for step, station in batches(np.isnan(known)):
        estimates[:, step, station] = clues.around(known, step, station)
    # With little practice a guess can run wild. Keep it near the range that has been seen.
    low, high = (pick.accumulate(pick.reduce(clues.levels, axis=1)) for pick in (np.fmin, np.fmax))
    if not live:
        low, high = low[-1:], high[-1:]
    margin = (high - low) / 4
    np.clip(estimates, (low - margin)[:, None], (high + margin)[:, None], out=estimates)
    return np.where(clues.seen, clues.field.values, clues.field.unwarp(estimates))

"""With hindsight: fill a gap from the readings on both sides of it."""

import numpy as np

from tocsin.models.imputation.clues import PRIOR, Clues
from tocsin.models.imputation.field import Array, Indexes
from tocsin.models.imputation.regression import Guesser
from tocsin.models.imputation.schedule import BATCH, batches
from tocsin.models.imputation.silence import silence_tilt

PRACTICE_TURNS = 16


def fill_between(forward: Clues, backward: Clues, estimates: Array) -> None:
    steps, levels = len(forward.levels), forward.levels
    last_seen, next_seen = forward.last_seen, steps - 1 - backward.last_seen[::-1]

    def across(
        step: Indexes, station: Indexes, last: Indexes, following: Indexes
    ) -> tuple[Array, tuple[Array, Array, Array]]:
        """The straight line over a gap; the clues from its two ends, and the effective lag."""
        share = (following - step) / (following - last)
        early = forward.of(step, last, station)
        late = backward.of(steps - 1 - step, steps - 1 - following, station)
        first, second = levels[last, station], levels[following, station]
        mixed, unrest = (
            (share * a.T + (1 - share) * b.T).T for a, b in zip(early, late, strict=True)
        )
        even = np.sqrt(share * (1 - share))[:, None] * (early[0] + late[0])
        inputs = (np.hstack([mixed, even]), np.column_stack([unrest, np.abs(second - first)]))
        return share * first + (1 - share) * second, (*inputs, 2 * share * (step - last))

    guesser = Guesser(np.array([*PRIOR.values(), *[0.0] * len(PRIOR)]))
    for turn in range(PRACTICE_TURNS):
        step, station, lag = forward.practice_cells(range(steps), BATCH, seed=turn)
        lead = np.where(np.arange(len(lag)) % 2, np.roll(lag, 1), np.maximum(lag // 2, 1))
        last = last_seen[np.maximum(step - lag, 0), station]
        following = next_seen[np.minimum(step + lead, steps - 1), station]
        usable = (last >= 0) & (last < step) & (step < following) & (following < steps)
        if usable.any():
            line, inputs = across(step[usable], station[usable], last[usable], following[usable])
            truth = levels[step[usable], station[usable]]
            guesser.learn(*inputs, truth - line, *forward.stakes(line, truth))
    for step, station in batches(~forward.seen & (last_seen >= 0) & (next_seen < steps)):
        line, inputs = across(step, station, last_seen[step, station], next_seen[step, station])
        change, size = guesser.guess(*inputs)
        tilt = silence_tilt(forward, steps, step, station)
        estimates[:, step, station] = guesser.with_interval(line + change, size, tilt)

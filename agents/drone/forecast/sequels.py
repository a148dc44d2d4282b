"""Sequence: what the last few hours add to the habits.

The state of this Markov model is the recent events, by kind, cell and age. The rate in a coming
hour is a sum of terms, whose weights are learnt on weeks that the habits were not fitted to:

- the habit;
- the habit, scaled by how busy the whole region has been, as in a storm;
- for each kind, the events of the last hour and of the two before, in the cell;
- the same for all kinds together, in the cells around it.
"""

from datetime import tzinfo

import numpy as np

from tocsin.agents.drone.forecast.events import Events
from tocsin.agents.drone.forecast.grid import Grid
from tocsin.agents.drone.forecast.habits import Habits, week_hours
from tocsin.agents.drone.routing.graph import Indices
from tocsin.agents.drone.zones.shapes import Array

MEMORY_H = 3
AGES_H = ((0, 1), (1, MEMORY_H))
BUSY_PRIOR_EVENTS = 5.0
SILENT_RATIO = 0.4  # Below it, the log has stopped; the region has not calmed down.
FIRST_SEQUEL = 2  # The terms before it are the habit's.
ROUNDS = 150
_CELL_S = 2.0**33  # Puts each cell's times after those of the cell before.


class Terms:
    """The terms at any cells and times, each from the events before that time alone."""

    def __init__(self, events: Events, habits: Habits, grid: Grid, zone: tzinfo) -> None:
        self._habits, self._grid, self._zone, self._times_s = habits, grid, zone, events.time_s
        self._cell, self._kind = grid.cells(events.lat, events.lon), habits.kind_numbers(events)
        keys = np.where(self._cell < grid.elsewhere, self._cell * _CELL_S + events.time_s, -1.0)
        self._keys = [np.sort(keys[self._kind == kind]) for kind in range(len(habits.kinds))]
        self._all_keys = np.sort(keys)

    def at(self, cells: Indices, now_s: Array, lead_h: int) -> Array:
        """A row for each cell and time, for the hour that begins `lead_h` later."""
        habit = self._habit(self._habits.rates, cells, now_s + 3600 * lead_h)
        here = cells * _CELL_S + now_s
        around = self._grid.neighbours(cells) * _CELL_S + now_s[:, None]
        sequels = [_count(keys, here, *age) for keys in self._keys for age in AGES_H]
        nearby = [_count(self._all_keys, around, *age).mean(axis=1) for age in AGES_H]
        return np.column_stack([habit, habit * self.busy(now_s), *sequels, *nearby])

    def totals(self, now_s: Array, lead_h: int) -> Array:
        """The sum of `at` over all cells and these times."""
        habit = self._region(now_s + 3600 * lead_h)
        kinds = [self._times_s[self._kind == kind] for kind in range(len(self._keys))]
        counts = [
            _count(times, now_s, *age).sum() for times in (*kinds, self._times_s) for age in AGES_H
        ]
        return np.array([habit.sum(), habit @ self.busy(now_s), *counts])

    def busy(self, now_s: Array) -> Array:
        """The region's recent events, as a multiple of its habit."""
        times_s, index = np.unique(now_s, return_inverse=True)
        due = sum(self._region(times_s - 3600 * (age + 1)) for age in range(MEMORY_H))
        seen = _count(self._times_s, times_s, 0, MEMORY_H)
        ratio = (seen + BUSY_PRIOR_EVENTS) / (due + BUSY_PRIOR_EVENTS)
        return np.where(ratio < SILENT_RATIO, 1.0, ratio)[index]

    def _region(self, start_s: Array) -> Array:
        rates = self._habits.rates.sum(axis=0, keepdims=True)
        return self._habit(rates, np.zeros(len(start_s), int), start_s)

    def _habit(self, rates: Array, cells: Indices, start_s: Array) -> Array:
        """Over the hour from `start_s`, which may straddle two on the clock."""
        early, late = (week_hours(start_s + after_s, self._zone) for after_s in (0, 3600))
        share = start_s % 3600 / 3600
        return rates[cells, early] * (1 - share) + rates[cells, late] * share


def prior_weights(habits: Habits) -> Array:
    """For a log too short to learn from."""
    weights = np.full(FIRST_SEQUEL + len(AGES_H) * (len(habits.kinds) + 1), 0.005)
    weights[:FIRST_SEQUEL] = 0.8, 0.17
    return weights


def learn_weights(
    terms: Terms, cells: Indices, times_s: Array, hours_s: Array, lead_h: int, prior: Array
) -> Array:
    """Those that make these events, in these hours, most likely: by expectation maximisation."""
    rows = terms.at(cells, times_s // 3600 * 3600 - 3600 * lead_h, lead_h)
    totals = terms.totals(hours_s - 3600 * lead_h, lead_h)
    weights, doubt = prior.copy(), np.where(np.arange(len(prior)) < FIRST_SEQUEL, 20.0, 50.0)
    for _ in range(ROUNDS):
        credited = weights * (1 / (rows @ weights) @ rows)
        weights = (credited + doubt * prior) / (totals + doubt)
    return weights


def _count(ordered: Array, now: Array, youngest_h: int, oldest_h: int) -> Array:
    counts = np.searchsorted(ordered, now - 3600 * youngest_h) - np.searchsorted(
        ordered, now - 3600 * oldest_h
    )
    return counts.astype(float)

"""The rate of events in each cell over the next hours, and how well it was foreseen."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from tocsin.agents.drone.forecast.events import Events
from tocsin.agents.drone.forecast.grid import Grid
from tocsin.agents.drone.forecast.habits import (
    WEEK_H,
    Habits,
    commonest_kinds,
    mine_habits,
    watched_hours_s,
    week_hours,
)
from tocsin.agents.drone.forecast.sequels import (
    FIRST_SEQUEL,
    MEMORY_H,
    Terms,
    learn_weights,
    prior_weights,
)
from tocsin.agents.drone.zones.shapes import Array

HORIZON_H = 2
HELD_OUT = 0.25  # The latest part of the log, on which the weights are learnt.
HELD_OUT_MAX = 30_000
LEARN_FROM_EVENTS = 100


@dataclass(frozen=True)
class Model:
    grid: Grid
    zone: tzinfo
    habits: Habits
    weights: Array  # A row for each hour ahead.
    incidents: float  # For each event: one incident often brings several calls.

    @classmethod
    def fit(cls, events: Events, cell_deg: float, zone: tzinfo, until_s: float) -> Model:
        """To one or more events, from a log that ran until `until_s`."""
        grid = Grid(cell_deg, events.lat, events.lon)
        habits = mine_habits(events, commonest_kinds(events), grid, zone, until_s)
        weights = np.array([prior_weights(habits)] * HORIZON_H)
        split_s = events.time_s[-min(int(HELD_OUT * len(events)), HELD_OUT_MAX)] // 3600 * 3600
        before, after = events.between(-np.inf, split_s), events.between(split_s, np.inf)
        if len(before) >= LEARN_FROM_EVENTS:
            earlier = mine_habits(before, habits.kinds, grid, zone, split_s)
            terms = Terms(events.between(split_s - 86_400, np.inf), earlier, grid, zone)
            cells, hours_s = (
                grid.cells(after.lat, after.lon),
                watched_hours_s(events, split_s, until_s),
            )
            for lead_h, prior in enumerate(weights):
                weights[lead_h] = learn_weights(terms, cells, after.time_s, hours_s, lead_h, prior)
            # A change of level between the two parts is already in the habits of the whole.
            due = [terms.totals(hours_s - 3600 * lead_h, lead_h) for lead_h in range(HORIZON_H)]
            for row, totals in zip(weights, due, strict=True):
                sequels = row[FIRST_SEQUEL:] @ totals[FIRST_SEQUEL:] / len(after)
                row[:FIRST_SEQUEL] *= max(1 - sequels, 0.05) / row[:FIRST_SEQUEL].sum()
        return cls(grid, zone, habits, weights, _incidents(events, habits, grid, zone, until_s))

    def chance(self, expected: Array) -> Array:
        """Of at least one event, where so many are expected."""
        return -np.expm1(-self.incidents * expected)

    def parts(self, events: Events, now_s: float) -> Array:
        """Events expected, by hour ahead, cell and term. Only events before `now_s` count."""
        terms = Terms(
            events.between(now_s - 3600 * MEMORY_H, now_s), self.habits, self.grid, self.zone
        )
        cells = np.arange(len(self.grid))
        times_s = np.full(len(cells), now_s)
        return np.array(
            [terms.at(cells, times_s, lead) * row for lead, row in enumerate(self.weights)]
        )


def _incidents(events: Events, habits: Habits, grid: Grid, zone: tzinfo, until_s: float) -> float:
    """The factor on the rates that gives as many two-hour spells with an event as the log has."""
    if len(events) < LEARN_FROM_EVENTS:
        return 1.0
    spell = (events.time_s // (3600 * HORIZON_H)).astype(int)
    spells = len(np.unique(spell * len(grid) + grid.cells(events.lat, events.lon)))
    hours = week_hours(watched_hours_s(events, events.time_s[0], until_s), zone)
    count = np.bincount(hours, minlength=WEEK_H) / HORIZON_H
    expected = habits.rates + np.roll(habits.rates, -1, axis=1)
    expected *= len(events) / (expected @ count).sum()
    factor = 1.0
    for _ in range(8):
        factor = min(factor * spells / (-np.expm1(-factor * expected) @ count).sum(), 1.0)
    return factor

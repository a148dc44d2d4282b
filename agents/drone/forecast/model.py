"""The rate of events in each cell over the next hours, and how well it was foreseen."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from tocsin.agents.drone.forecast.events import Events
from tocsin.agents.drone.forecast.grid import Grid
from tocsin.agents.drone.forecast.habits import (
    Habits,
    commonest_kinds,
    mine_habits,
    watched_hours_s,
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

    @classmethod
    def fit(cls, events: Events, cell_deg: float, zone: tzinfo, until_s: float) -> "Model":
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
        return cls(grid, zone, habits, weights)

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

"""Why a prediction is what it is."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from tocsin.agents.drone.forecast.events import Event, Events
from tocsin.agents.drone.forecast.habits import WEEK_H, week_hours
from tocsin.agents.drone.forecast.model import HORIZON_H, Model
from tocsin.agents.drone.forecast.sequels import FIRST_SEQUEL, MEMORY_H
from tocsin.agents.drone.routing.risks import Risk
from tocsin.agents.drone.zones.shapes import Array

SIMILAR_MAX = 5
WEEK_S = WEEK_H * 3600


class Evidence(NamedTuple):
    """In words, and as the figures that the page draws."""

    risk: Risk
    pattern: str
    support: str
    sequence: str
    counterfactual: str
    similar: tuple[Event, ...]  # The latest in this cell, at this time of the week.
    weekly: list[float]  # Events expected in each hour, from Monday 00:00 local time.
    weekly_seen: list[float]  # The mean of those that happened.
    hour: int  # Now, in those lists.

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.pattern, self.support, self.sequence, self.counterfactual


def evidence_for(risk: Risk, model: Model, past: Events, parts: Array, trust: float) -> Evidence:
    """`parts` are the model's at the start of the risk; `trust` is what decisions made of them."""
    cell, now_s = model.grid.cell_of(risk), risk.start_s
    here = past[model.grid.cells(past.lat, past.lon) == cell]
    weekly, hours = model.habits.rates[cell], week_hours(here.time_s, model.zone)
    hour = int(week_hours(np.array([now_s]), model.zone)[0])
    alike = here[(hours - hour) % WEEK_H < HORIZON_H]
    weeks = max(round((past.time_s[-1] - past.time_s[0]) / WEEK_S), 1)
    weeks_hit = min(len(np.unique(np.round((now_s - alike.time_s) / WEEK_S))), weeks)

    when = datetime.fromtimestamp(now_s, model.zone).strftime("%A at %H:%M")
    ahead = np.roll(weekly, -hour) + np.roll(weekly, -hour - 1)
    periods = ", ".join(f"{period_h:g}" for period_h in model.habits.periods_h())
    pattern = (
        f"This cell has {24 * weekly.mean():.2g} events a day{model.habits.mostly(cell)}. "
        f"The two hours from {when} are "
        f"{ahead[0] / ahead.mean():.1f} times as busy as its average"
        + (f"; the strongest periods are {periods} hours." if periods else ".")
    )
    rank = 1 + int((model.habits.events > model.habits.events[cell]).sum())
    support = (
        f"It holds {len(here):,} of {len(past):,} past events, which ranks it number {rank}. "
        f"These two hours had an event here in {weeks_hit} of {weeks} weeks."
    )
    if trust != 1:
        support += f" Air traffic's decisions scale its rate by {trust:.2f}."
    recent = here.between(now_s - 3600 * MEMORY_H, now_s)
    return Evidence(
        risk,
        pattern,
        support,
        _sequence(recent, parts[:, cell].sum(axis=0) * trust, model),
        _counterfactual(model.chance(ahead[1:25] * trust), risk.probability),
        tuple(alike.event(-1 - back) for back in range(min(len(alike), SIMILAR_MAX))),
        weekly.round(4).tolist(),
        (np.bincount(hours, minlength=WEEK_H) / weeks).round(4).tolist(),
        hour,
    )


def _sequence(recent: Events, terms: Array, model: Model) -> str:
    usual = terms[0] * model.weights[:, :FIRST_SEQUEL].sum() / model.weights[:, 0].sum()
    kinds = ", ".join(
        f"{n} {kind}" for kind, n in zip(*np.unique(recent.kind, return_counts=True), strict=True)
    )
    return (
        f"The last {MEMORY_H} hours brought {kinds or 'no event'} here. Without the recent events, "
        f"here and in the region, the chance would be {model.chance(usual):.0%}."
    )


def _counterfactual(chance: Array, probability: float) -> str:
    """`chance` is for the two hours from each hour to come."""
    if chance.min() > 0.9 * probability:
        return "No time in the next day is much quieter."
    later = int((chance <= max(probability / 2, chance.min())).argmax())
    return f"Leave {later + 1} h later and the chance falls to {chance[later]:.0%}."

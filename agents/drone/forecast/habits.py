"""Place and period: how often events happen in each cell at each hour of the week."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from tocsin.agents.drone.forecast.events import ANY_KIND, Events, clock_hours
from tocsin.agents.drone.forecast.grid import Grid
from tocsin.agents.drone.routing.graph import Indices
from tocsin.agents.drone.zones.shapes import Array

WEEK_H = 168
KINDS_MAX = 6  # The commonest; the rest count as one more.
OTHER_KIND = "other"
HALF_LIFE_H = 104 * WEEK_H
SPILL = 0.005  # The share of a cell's events that next time fall in its neighbours.
UNSEEN_EVENTS = 0.05  # Credited to every cell.
KIND_PRIOR_EVENTS = 10.0
EXPOSURE_MIN_H = 24  # A first event must not look like one an hour.


@dataclass(frozen=True)
class Habits:
    kinds: list[str]
    curves: Array  # For each kind, its weekly rhythm, with a mean of 1.
    rates: Array  # Events an hour, by cell and hour of the week.
    events: Indices  # By cell.
    mix: Array  # The share of each kind, by cell.

    def kind_numbers(self, events: Events) -> Indices:
        return _numbers(self.kinds, events)

    def mostly(self, cell: int) -> str:
        """A clause that names the cell's commonest kind, if the log has kinds."""
        kind = self.kinds[self.mix[cell].argmax()]
        return "" if kind == ANY_KIND else f", most often {kind}"

    def periods_h(self, count: int = 3) -> list[float]:
        """The strongest periods."""
        power = np.abs(np.fft.rfft(self.rates.sum(axis=0)))
        strongest = np.argsort(-power[1:], kind="stable")[:count] + 1
        return [round(WEEK_H / int(term), 1) for term in strongest if power[term] > 1e-3 * power[0]]


def commonest_kinds(events: Events) -> list[str]:
    names, counts = np.unique(events.kind, return_counts=True)
    kinds: list[str] = names[np.argsort(-counts, kind="stable")[:KINDS_MAX]].tolist()
    return kinds + [OTHER_KIND] * (len(names) > KINDS_MAX)


def mine_habits(
    events: Events, kinds: list[str], grid: Grid, zone: tzinfo, until_s: float
) -> Habits:
    kind, cell = _numbers(kinds, events), grid.cells(events.lat, events.lon)
    hour = week_hours(events.time_s, zone)
    weight = 0.5 ** ((events.time_s[-1] - events.time_s) / 3600 / HALF_LIFE_H)
    watched_h = _watched_h(events, zone, until_s)

    by_hour = _table(kind, hour, (len(kinds), WEEK_H), weight)
    curves = np.array([_rhythm(counts, watched_h) for counts in by_hour])
    by_kind = _table(cell, kind, (len(grid), len(kinds)), weight)
    total, overall = by_kind.sum(axis=1), by_kind.sum(axis=0) + 1e-9
    mix = by_kind + KIND_PRIOR_EVENTS * overall / overall.sum()
    mix /= mix.sum(axis=1, keepdims=True)
    smooth = (1 - SPILL) * total + SPILL * grid.around(total) + UNSEEN_EVENTS
    rates = (smooth * total.sum() / smooth.sum())[:, None] * mix @ curves
    rates /= np.maximum(mix @ curves @ watched_h, 1e-9)[:, None]
    rates *= _own_hours(_table(cell, hour, rates.shape, weight), rates * watched_h)
    return Habits(kinds, curves, rates, np.bincount(cell, minlength=len(grid)), mix)


def week_hours(times_s: Array, zone: tzinfo) -> Indices:
    return (clock_hours(times_s, zone) // 1 % WEEK_H).astype(int)


def watched_hours_s(events: Events, from_s: float, until_s: float) -> Array:
    """The start of each hour, but for silences so long that the log must have been off."""
    typical_s = np.median(np.diff(events.time_s)) if len(events) > 50 else np.inf
    marks_s = np.r_[events.time_s, until_s]
    hours_s = np.arange(from_s // 3600, until_s / 3600) * 3600
    after = np.searchsorted(marks_s, hours_s + 3600).clip(1, len(events))
    silence_s = marks_s[after] - marks_s[after - 1]
    return np.asarray(hours_s[silence_s <= max(200 * typical_s, 3 * 86_400)])


def _watched_h(events: Events, zone: tzinfo, until_s: float) -> Array:
    """How many of each hour of the week the log covers, weighted as its events are."""
    hours_s = watched_hours_s(
        events, min(events.time_s[0], until_s - EXPOSURE_MIN_H * 3600), until_s
    )
    weight = 0.5 ** ((events.time_s[-1] - hours_s).clip(0) / 3600 / HALF_LIFE_H)
    return np.asarray(np.bincount(week_hours(hours_s + 1800, zone), weight, WEEK_H) + 1e-9)


def _rhythm(counts: Array, watched_h: Array) -> Array:
    """The Fourier terms of the weekly curve that stand out from counting noise."""
    if counts.sum() < 1:
        return np.ones(WEEK_H)
    even = counts.sum() * watched_h / watched_h.sum()
    prior = 0.02 * even.mean()
    terms = np.fft.rfft((counts + prior) / (even + prior))
    noise = (even / (even + prior) ** 2).sum()
    terms[1:] *= (1 - 3 * noise / (np.abs(terms[1:]) ** 2 + 1e-12)).clip(0) ** 0.5
    curve = np.fft.irfft(terms, WEEK_H).clip(0.05 + 0.9 / (1 + counts.sum() / 20))
    rhythm: Array = curve / curve.mean()
    return rhythm


def _own_hours(seen: Array, expected: Array) -> Array:
    """How a cell departs from the shared rhythm, as an office park does at night.

    Similar hours are pooled, and the departure is shrunk by as much as chance explains.
    """
    hour = np.arange(WEEK_H)
    apart_h, weekend = np.abs((hour[:, None] - hour + 12) % 24 - 12), hour >= 120
    same_kind_of_day = weekend[:, None] == weekend
    near = np.exp(-0.5 * (apart_h / 2) ** 2)
    alike = near * np.where(same_kind_of_day, 1.0, 0.3)
    pooled, due, chance = seen @ alike, expected @ alike, expected @ alike**2
    spread = ((pooled - due) ** 2 - chance).sum() / (due**2).sum()
    prior = chance.sum() / due.sum() / max(spread, 1e-4)
    factor: Array = (pooled + prior) / (due + prior)
    return factor


def _numbers(kinds: list[str], events: Events) -> Indices:
    numbers = np.full(len(events), len(kinds) - 1)
    for number, kind in enumerate(kinds):
        numbers[events.kind == kind] = number
    return numbers


def _table(row: Indices, column: Indices, shape: tuple[int, ...], weight: Array) -> Array:
    return (
        np.bincount(row * shape[1] + column, weight, shape[0] * shape[1])
        .reshape(shape)
        .astype(float)
    )

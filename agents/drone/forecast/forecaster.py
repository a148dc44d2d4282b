"""Predictions that keep up with new events and with the air-traffic side's decisions."""

import math
from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np
import shapely

from tocsin.agents.drone.forecast.advisories import Advisory
from tocsin.agents.drone.forecast.events import TIMES_S, Event, Events, time_zone
from tocsin.agents.drone.forecast.evidence import Evidence, evidence_for
from tocsin.agents.drone.forecast.model import HORIZON_H, Model
from tocsin.agents.drone.forecast.sequels import MEMORY_H
from tocsin.agents.drone.routing.legs import place_at
from tocsin.agents.drone.routing.risks import Risk
from tocsin.agents.drone.zones import Zone
from tocsin.agents.drone.zones.shapes import Array
from tocsin.agents.drone.zones.zone import SURFACE
from tocsin.runtime.errors import InputError
from tocsin.runtime.settings import Fraction, Section

STATE_VERSION = 1
STATE_MAX_BYTES = 20_000_000
ADDED_MAX = 20_000
ADVISORIES_MAX = 5000
REFIT_AFTER_S = 86_400.0
REFIT_GROWTH = 1.02
ACCEPTED_SHARE = 0.8  # The threshold moves until this share of advisories is accepted.
THRESHOLD_STEP = 0.05
TRUST_PRIOR = 4.0  # Decisions that a cell's own record is worth.


class ForecastSettings(Section, frozen=True):
    timezone: str = "UTC"  # The clock that people's habits follow.
    # F3548 allows a constraint 10,000 square kilometres.
    cell_deg: Annotated[float, msgspec.Meta(ge=0.001, le=0.8)] = 0.02
    kinds: tuple[str, ...] = ()  # Of the log's events, those that restrict flight. None: all.
    threshold: Fraction = 0.7  # For advisories, before any decision has moved it.


class _State(msgspec.Struct):
    version: int = STATE_VERSION
    added: dict[str, Event] = {}
    advisories: dict[str, Advisory] = {}


class Forecaster:
    """It does no I/O. A prediction may refit the model, which takes 0.5 s for 70,000 events."""

    def __init__(
        self, events: Events | None = None, settings: ForecastSettings | None = None
    ) -> None:
        self.settings = settings or ForecastSettings()
        self._zone = time_zone(self.settings.timezone)
        self._log = Events.of([]) if events is None else events.of_kinds(self.settings.kinds)
        self._state = _State()
        self._events: Events | None = None
        self._fitted: tuple[Model, int, float] | None = None  # To how many events, and when.

    @property
    def events(self) -> Events:
        if self._events is None:
            self._events = self._log + Events.of(list(self._state.added.values()))
        return self._events

    @property
    def threshold(self) -> float:
        """Each rejection raises it, and each acceptance lowers it a little."""
        threshold = start = self.settings.threshold
        for advisory in self._state.advisories.values():
            if advisory.accepted is not None:
                threshold += THRESHOLD_STEP * (ACCEPTED_SHARE - advisory.accepted)
                threshold = min(max(threshold, 0.7 * start), max(0.99, start))
        return round(threshold, 4)

    def add(self, event: Event, key: str | None = None) -> None:
        """An event whose `key` is known is the same one again, and is left out."""
        key = key or repr(event)
        if key not in self._state.added and TIMES_S[0] < event.time_s < TIMES_S[1]:
            self._state.added[key], self._events = event, None
            _trim(self._state.added, ADDED_MAX)

    def add_zones(self, zones: Iterable[Zone], now_s: float) -> None:
        """Count as events the published zones that began in the last few hours."""
        for zone in zones:
            began_s = min(period.start_s for period in zone.periods)
            if zone.blocks and now_s - 3600 * MEMORY_H <= began_s <= now_s:
                middle = place_at(*zone.outline.centroid.coords[0])
                self.add(Event(began_s, middle, "restriction"), f"{zone.id} {began_s}")

    def predict(self, now_s: float, live: Iterable[Zone] = (), least: float = 0.01) -> list[Risk]:
        """The cells with at least that chance in the next two hours, the likeliest first.

        A cell that the `live` zones close for all that time needs no prediction.
        """
        if not (model := self._model(now_s)):
            return []
        expected = model.parts(self.events, now_s + 1e-3).sum(axis=(0, 2)) * self._trust(model)
        chance, end_s = model.chance(expected[:-1]), now_s + 3600 * HORIZON_H
        cells = np.argsort(-chance, kind="stable")[: (chance >= least).sum()]
        closed = [
            z.outline
            for z in live
            if z.blocks and z.floor == SURFACE and z.active(now_s, end_s) == [(now_s, end_s)]
        ]
        if closed:
            boxes = np.asarray(shapely.box(*model.grid.bounds(cells).T))
            cells = np.delete(cells, shapely.STRtree(boxes).query(closed, "covers")[1])
        rows = zip(cells.tolist(), model.grid.bounds(cells).tolist(), strict=True)
        return [
            Risk(west, south, east, north, now_s, end_s, float(chance[cell]), _reason(model, cell))
            for cell, (west, south, east, north) in rows
        ]

    def explain(self, risk: Risk) -> Evidence:
        """For a risk that `predict` gave."""
        model, now_s = self._model(risk.start_s), risk.start_s + 1e-3
        if not model:
            raise ValueError("no event precedes this risk")
        trust = float(self._trust(model)[model.grid.cell_of(risk)])
        past = self.events.between(-math.inf, now_s)
        return evidence_for(risk, model, past, model.parts(past, now_s), trust)

    def advise(self, now_s: float, live: Iterable[Zone] = ()) -> list[Advisory]:
        """The predictions above the threshold. They are remembered, for `decide`."""
        issued = self._state.advisories
        fresh = map(Advisory.of, self.predict(now_s, live, self.threshold)[: ADVISORIES_MAX // 5])
        advisories = [issued.setdefault(advisory.id, advisory) for advisory in fresh]
        if len(issued) > ADVISORIES_MAX:  # Those that nobody answered go first.
            for id in [
                id
                for id, each in issued.items()
                if each.accepted is None and each.risk.end_s < now_s
            ]:
                del issued[id]
            _trim(issued, ADVISORIES_MAX)
        return [advisory for advisory in advisories if advisory.accepted is not False]

    def decide(self, advisory_id: str, accepted: bool) -> bool:
        """Take a decision, or a change of one. False if no such advisory is on file."""
        if advisory := self._state.advisories.get(advisory_id):
            self._state.advisories[advisory_id] = Advisory(advisory_id, advisory.risk, accepted)
        return advisory is not None

    def state(self) -> bytes:
        """The added events, the advisories and their decisions, as versioned JSON."""
        return msgspec.json.encode(self._state)

    def restore(self, state: bytes, source: str = "forecast state") -> None:
        if len(state) > STATE_MAX_BYTES:
            raise InputError(f"{source}: over {STATE_MAX_BYTES:,} bytes")
        try:
            version = msgspec.json.decode(state, type=dict).get("version")
            if version != STATE_VERSION:
                raise InputError(
                    f"{source}: its version is {version}; this Tocsin reads {STATE_VERSION}"
                )
            self._state = msgspec.json.decode(state, type=_State)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source}: not the state of a forecast: {error}") from None
        self._events = self._fitted = None

    def _model(self, now_s: float) -> Model | None:
        past = self.events.between(-math.inf, now_s + 1e-3)
        if not len(past):
            return None
        if self._fitted:
            model, count, fitted_s = self._fitted
            fresh = past[count:]
            placed = (model.grid.cells(fresh.lat, fresh.lon) < model.grid.elsewhere).all()
            if (
                placed
                and len(past) <= REFIT_GROWTH * count
                and 0 <= now_s - fitted_s < REFIT_AFTER_S
            ):
                return model
        model = Model.fit(past, self.settings.cell_deg, self._zone, now_s + 1e-3)
        self._fitted = model, len(past), now_s
        return model

    def _trust(self, model: Model) -> Array:
        """For each cell: its advisories that were accepted, over those that should have been."""
        accepted, due = np.full((2, len(model.grid)), TRUST_PRIOR)
        for advisory in self._state.advisories.values():
            if advisory.accepted is not None:
                cell = model.grid.cell_of(advisory.risk)
                accepted[cell] += advisory.accepted
                due[cell] += ACCEPTED_SHARE
        trust: Array = accepted / due
        return trust


def _reason(model: Model, cell: int) -> str:
    return f"That cell has had {model.habits.events[cell]:,} events{model.habits.mostly(cell)}."


def _trim(table: dict[str, Event] | dict[str, Advisory], size: int) -> None:
    while len(table) > size:
        del table[next(iter(table))]

"""Forecasts restrictions on board, from a log of past emergencies and all that has come since."""

import asyncio
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tocsin.agents.drone.forecast import (
    Event,
    Forecaster,
    ForecastSettings,
    as_constraints,
    read_decisions,
    read_events,
)
from tocsin.agents.drone.forecast.events import time_zone
from tocsin.agents.drone.routing.airspace import GROUND_UNKNOWN_M
from tocsin.agents.drone.sky import LiveZones, Outlook, utc_s
from tocsin.agents.drone.zones import Zone
from tocsin.agents.standard import describe
from tocsin.comms.keyfiles import write_private
from tocsin.runtime import Agent, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Hazard, Level, Verdict
from tocsin.runtime.settings import Positive, Problem

FORECAST_S = 2.0  # On a Pi: an assumption.
EXPLAINED = 3


class AnticipationSettings(ForecastSettings, frozen=True):
    timezone: str = ""
    events: Path | None = None  # Without a log, it learns from the live feed and the mesh alone.
    every_s: Positive = 600.0
    advisories: Path | None = None  # Rewritten with each forecast.
    decisions: Path | None = None  # Read before each, once it exists.
    ground_m: tuple[float, float] = GROUND_UNKNOWN_M

    def problems(self) -> Iterator[Problem]:
        if self.events and not self.events.is_file():
            yield Problem("events", f"{self.events} does not exist", "correct the path")
        try:
            time_zone(self.timezone)
        except InputError:
            yield Problem("timezone", "must name the local clock", "write it like Europe/Helsinki")


class Anticipation(Agent):
    settings: AnticipationSettings

    def start(self) -> None:
        self._zones: tuple[Zone, ...] = ()
        self._news: dict[str, Event] = {}
        self._stirred = asyncio.Event()
        self.every(self.settings.every_s, self._stirred.set)
        self.spawn(self._keep_forecasting())

    @on
    def follow_feed(self, live: LiveZones) -> None:
        self._zones = live.zones
        self._stirred.set()

    @on
    def count_hazard(self, verdict: Verdict) -> None:
        """Once, however many witnesses follow: it is known by its place and day."""
        if verdict.level is Level.CONFIRMED and verdict.hazard is not Hazard.SMOKE:
            now_s, place = utc_s(self.node), verdict.place
            key = f"{verdict.hazard} {place.lat:.1f} {place.lon:.1f} {now_s // 86_400}"
            self._news.setdefault(key, Event(now_s, place, str(verdict.hazard)))

    async def _keep_forecasting(self) -> None:
        offload, kept = self.node.platform.offload, self.node.store.get("forecast", bytes)
        forecaster = await offload(partial(self._begin, kept), FORECAST_S)
        while True:
            self._stirred.clear()
            news, self._news = self._news, {}
            think = partial(self._forecast, forecaster, news, self._zones, utc_s(self.node))
            outlook, trouble = await offload(think, FORECAST_S)
            self.publish(outlook)
            self.report_fault("forecast", trouble)
            if (state := forecaster.state()) != kept:
                self.node.store.put("forecast", kept := state)
            await self._stirred.wait()

    def _begin(self, state: bytes | None) -> Forecaster:
        settings = self.settings
        log_of_events = settings.events and read_events(settings.events, settings.timezone)
        forecaster = Forecaster(log_of_events.events if log_of_events else None, settings)
        if state:
            forecaster.restore(state)
        return forecaster

    def _forecast(
        self, forecaster: Forecaster, news: dict[str, Event], zones: tuple[Zone, ...], now_s: float
    ) -> tuple[Outlook, str | None]:
        for key, event in news.items():
            forecaster.add(event, key)
        forecaster.add_zones(zones, now_s)
        trouble = None
        try:
            self._confer(forecaster, zones, now_s)
        except (InputError, OSError) as error:
            trouble = describe(error)
        risks = forecaster.predict(now_s, zones)
        return Outlook(tuple(risks), tuple(map(forecaster.explain, risks[:EXPLAINED]))), trouble

    def _confer(self, forecaster: Forecaster, zones: tuple[Zone, ...], now_s: float) -> None:
        """With the air-traffic side."""
        settings = self.settings
        if settings.decisions and settings.decisions.exists():
            for advisory, accepted in read_decisions(settings.decisions).items():
                forecaster.decide(advisory, accepted)
        if settings.advisories:
            advised = as_constraints(forecaster.advise(now_s, zones), ground_m=settings.ground_m)
            write_private(settings.advisories, json.dumps(advised).encode())

"""Fires drawn in proportion to their threat: how many homes they would reach, and how soon."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tocsin.agents.evacuation.roads import Array, Indexes, nearest
from tocsin.agents.evacuation.tables import read_origins
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.sim.fire import travel_graph
from tocsin.sim.fuels import FUEL_MODELS, URBAN
from tocsin.sim.landscape import Points, build_landscape
from tocsin.sim.scenario import Scenario, Wind
from tocsin.sim.weather import WeatherSettings

THREAT_S = 2 * 3600.0  # A fire that would take this long to reach a home is no threat to it.
EMBERS_M = 500.0  # Towns do not burn in the model, so fuel this near stands for the home.
HOMES_SAMPLED = 48
VEER_DEG, GUST_SHARE = 25.0, 0.2  # Deviations of a day's wind from the stated one.
WINDS_MAX = 36


class Ignition(NamedTuple):
    place: Place
    wind: Wind | None = None  # Otherwise the scenario's.

    def changes(self, scenario: Scenario) -> dict[str, Any]:
        """What makes this the scenario's one fire, for `Draft.changed`."""
        at_h = min((fire.at_h for fire in scenario.fires), default=min(1, scenario.duration_h / 2))
        place = {"lat": round(self.place.lat, 6), "lon": round(self.place.lon, 6)}
        changes: dict[str, Any] = {"fires": [{"at_h": at_h, "place": place}]}
        if self.wind:
            changes["weather.wind_from_deg"] = self.wind.from_deg
            changes["weather.wind_m_s"] = self.wind.m_s
        return changes


class Start(NamedTuple):
    """A fire's first cell, and how it would spread in the day's wind."""

    weather: WeatherSettings
    graph: csr_array
    cell: int


class Threat:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.landscape = build_landscape(scenario.terrain)
        weather = scenario.weather
        self.winds = scenario.risk.winds or (Wind(weather.wind_from_deg, weather.wind_m_s),)
        if len(self.winds) > WINDS_MAX:
            raise InputError(f"risk.winds: give at most {WINDS_MAX}")
        self.homes_m, self.households = self._homes()
        self._doorsteps = self._sample_doorsteps()

    def draw(self, stream: str, per_wind: int = 1) -> Iterator[Start]:
        """Without end. Streams of other names are independent. A new wind is the dear part."""
        random, winds = Random(stream), self.winds
        # A wind counts by how often it blows, and by how much land it makes dangerous.
        weights = [wind.share * self._day(wind)[2].sum() for wind in winds]
        if not sum(weights):
            raise InputError(
                f"no fire could reach a home within {THREAT_S / 3600:g} h; check the fuel"
            )
        while True:
            (usual,) = random.choices(winds, weights)
            from_deg = round(random.gauss(usual.from_deg, VEER_DEG)) % 360
            m_s = round(min(usual.m_s * random.lognormvariate(0, GUST_SHARE), 50), 1)
            weather, graph, threat = self._day(Wind(from_deg, m_s))
            cells = np.flatnonzero(threat)
            drawn = random.choices(cells.tolist(), threat[cells].tolist(), k=per_wind)
            yield from (Start(weather, graph, cell) for cell in drawn)

    def ignitions(self, stream: str, per_wind: int = 1) -> Iterator[Ignition]:
        centres_m = self.landscape.centres_m
        for weather, _, cell in self.draw(stream, per_wind):
            wind = Wind(weather.wind_from_deg, weather.wind_m_s)
            yield Ignition(self.landscape.place(centres_m.flat[cell]), wind)

    def _day(self, wind: Wind) -> tuple[WeatherSettings, csr_array, Array]:
        weather = replace(self.scenario.weather, wind_from_deg=wind.from_deg, wind_m_s=wind.m_s)
        midflame = weather.wind * weather.midflame_share
        graph = travel_graph(self.landscape, weather.fuel_moisture, midflame)
        # Run backwards from a home, one search times the fires from every cell.
        backwards, threat = graph.T.tocsr(), np.zeros(graph.shape[0])
        for doorsteps in np.array_split(self._doorsteps, 4):
            travel_s = dijkstra(backwards, indices=doorsteps, limit=THREAT_S)
            threat += np.maximum(1 - travel_s / THREAT_S, 0).sum(axis=0)
        threat[np.diff(graph.indptr) == 0] = 0  # A fire there could go nowhere.
        return weather, graph, threat

    def _homes(self) -> tuple[Points, Indexes]:
        scenario, landscape = self.scenario, self.landscape
        path = scenario.risk.homes or (scenario.people and scenario.people.origins)
        if not path:
            urban_m = landscape.centres_m[landscape.fuel == URBAN]
            if not len(urban_m):
                raise InputError("the map has no town; name a table of homes as risk.homes")
            return urban_m, np.ones(len(urban_m), int)
        origins = read_origins(path)
        homes_m = landscape.metres(origin.place for origin in origins)
        households = np.array([origin.vehicles for origin in origins])
        on_map = np.maximum(abs(homes_m.real), abs(homes_m.imag)) < landscape.size_m / 2
        if not households[on_map].any():
            raise InputError(f"{path}: no home is on the map; check terrain.centre and size_m")
        return homes_m[on_map], households[on_map]

    def _sample_doorsteps(self) -> Indexes:
        """The burnable cell nearest to each of an even sample of the households."""
        burnable = np.flatnonzero(np.isin(self.landscape.fuel, list(FUEL_MODELS)))
        away_m, which = nearest(self.landscape.centres_m.flat[burnable], self.homes_m)
        exposed = np.cumsum(self.households * (away_m <= EMBERS_M))
        if not exposed[-1]:
            raise InputError(f"nothing can burn within {EMBERS_M:g} m of a home; check the fuel")
        ranks = (np.arange(HOMES_SAMPLED) + 0.5) / HOMES_SAMPLED * exposed[-1]
        return np.asarray(burnable[which[np.searchsorted(exposed, ranks)]])

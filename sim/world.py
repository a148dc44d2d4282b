"""The truth of a scenario: the air at each site, and when the fire gets there."""

import cmath
import math
from collections.abc import Iterable
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import Site
from tocsin.sim.coast import Recording, storm_in
from tocsin.sim.fire import arrival_s
from tocsin.sim.fuels import FUEL_MODELS
from tocsin.sim.landscape import CELL_M, Points, build_landscape
from tocsin.sim.scenario import Fire, Haze, Scenario, SmallSource, Spell, Spot
from tocsin.sim.smoke import CO_PPM_PER_UG_M3, Array, Plume, Puffs, steady_plume
from tocsin.sim.weather import STEP_S, Weather

CLEAN_CO_PPM = 0.15
FOG_HUMIDITY_PCT = 100.0
PATCH_S = 3600.0
FOG_RISE_S = 1200.0
HAZE_HALVES_SUN_UG_M3 = 200.0
FLAME_HEAT_C = 300.0
FLAME_WARNING_S = 60.0  # The heat grows by a factor of e in this time before the front arrives.
NOTICEABLE_UG_M3 = 5.0
IGNITION_SEARCH_M = 150.0


class World:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario = scenario
        self.landscape = landscape = build_landscape(scenario.terrain)
        random, end_s = Random(f"{seed} world"), scenario.duration_s
        self.sites = scenario.nodes.sites(landscape.origin, random)
        if drone := next((site for site in self.sites if site.is_drone), None):
            raise InputError(f"nodes.csv: '{drone.name}' is a drone; list it under `drones`")
        self._recordings = self._add_gauges()
        for base in scenario.drones:
            self._add_site(base.name, base.place, "drones", is_drone=True)
        self.storm = storm_in(list(self._recordings.values()))
        self.positions_m = [landscape.origin.offset_to(site.place) for site in self.sites]
        noise = np.random.default_rng(random.getrandbits(64))
        self.weather = Weather(
            scenario.weather, landscape.origin, scenario.zoned_start, end_s, noise
        )
        self._apply_haze_and_fog()

        self.ignitions = [(self._ignition_cell(fire), fire.at_s) for fire in scenario.fires]
        wind = scenario.weather.wind * scenario.weather.midflame_share
        moisture = scenario.weather.fuel_moisture
        self.arrival_s = arrival_s(landscape, moisture, wind, self.ignitions, end_s)
        # Flames in the next cell are close enough: a node by the road burns too.
        beside_s = minimum_filter(self.arrival_s, size=3)
        grounded_m = zip(self.positions_m, self.sites, strict=True)
        cells = [not site.is_drone and landscape.cell(*at_m) for at_m, site in grounded_m]
        self.burns_s = [float(beside_s[cell]) if cell else math.inf for cell in cells]

        self._smoke_by_step: dict[int, NDArray[np.floating]] = {}
        self._gasless_by_step: dict[int, NDArray[np.floating]] = {}
        self._moved_m: dict[int, complex] = {}
        self.points_m = np.array([complex(*position_m) for position_m in self.positions_m])
        for source in scenario.small_sources:
            self._add_source(source, self._smoke_by_step)
        for source in scenario.fireworks:
            self._add_source(source, self._gasless_by_step)
        self.fire_sensed_s = np.array(self.burns_s) - 5 * FLAME_WARNING_S
        self._plume = self._add_fire() if self.ignitions else None

    def air(self, station: int, time_s: float) -> dict[str, float]:
        if station in self._recordings:
            return self._recordings[station].at(time_s)
        step, weather = int(time_s / STEP_S), self.weather
        smoke, dust = self._local_ug_m3(station, step)
        smoke, dust = smoke + self._haze_ug_m3.item(step), dust + self._dust_ug_m3.item(step)
        heat_c = FLAME_HEAT_C * math.exp(min(time_s - self.burns_s[station], 0) / FLAME_WARNING_S)
        air = {
            "pm25": weather.pm25_ug_m3.item(step) + smoke + dust,
            "co": CLEAN_CO_PPM + CO_PPM_PER_UG_M3 * smoke,
            "temperature": weather.temperature_c.item(step) + heat_c,
            "humidity": weather.humidity_pct.item(step),
            "wind_speed": weather.wind_m_s,
        }
        if self.scenario.people or self.scenario.drones:  # Planners and searches need a vane.
            air["wind_direction"] = (270 - math.degrees(cmath.phase(weather.wind.item(step)))) % 360
        return air

    def move(self, station: int, point_m: complex) -> None:
        self._moved_m[station] = point_m

    def exposure(self, time_s: float) -> tuple[float, float]:
        step = int(time_s / STEP_S)
        return self.weather.sunlight_w_m2.item(step), self.weather.temperature_c.item(step)

    def smoke_map(self, time_s: float, axis_m: NDArray[np.float64]) -> NDArray[np.float32]:
        step = int(time_s / STEP_S)
        smoke = np.full((len(axis_m),) * 2, self._haze_ug_m3[step] + self._dust_ug_m3[step], "f4")
        if self._plume and step in self._plume.steps:
            smoke += self._plume.on_grid(step, axis_m)
        for source in (*self.scenario.small_sources, *self.scenario.fireworks):
            if source.at_s <= time_s <= source.until_s:
                smoke += self._plume_of(source, axis_m + 1j * axis_m[:, None], step)
        return smoke

    def _local_ug_m3(self, station: int, step: int) -> tuple[float, float]:
        """With gas and without. A drone smells what a node on the ground below it would."""
        if station not in self._moved_m:
            plumes, gasless = self._smoke_by_step.get(step), self._gasless_by_step.get(step)
            smoke = 0.0 if plumes is None else plumes.item(station)
            return smoke, 0.0 if gasless is None else gasless.item(station)
        at_m, time_s, fire = np.array([self._moved_m[station]]), step * STEP_S, 0.0
        if self._plume and step in self._plume.steps:
            fire = self._plume.at_points(step, at_m).item()
        if fire >= NOTICEABLE_UG_M3:
            self.fire_sensed_s[station] = min(self.fire_sensed_s[station], time_s)
        small, gasless_ug_m3 = (
            sum(self._plume_of(s, at_m, step).item() for s in kind if s.at_s <= time_s <= s.until_s)
            for kind in (self.scenario.small_sources, self.scenario.fireworks)
        )
        return fire + small, gasless_ug_m3

    def _apply_haze_and_fog(self) -> None:
        weather = self.weather
        times_s = np.arange(len(weather.drift_m)) * STEP_S

        def extent(spell: Spell, rise_s: float) -> NDArray[np.float64]:
            edges_s = np.minimum(times_s - spell.at_s, spell.until_s + rise_s - times_s)
            return np.clip(edges_s / rise_s, 0, 1)

        def total(spells: Iterable[Haze]) -> NDArray[np.float64]:
            found = np.zeros(len(times_s))
            for haze in spells:
                patches = np.exp(haze.patchiness * weather.wander(PATCH_S))
                found += haze.pm25_ug_m3 * extent(haze, haze.rise_h * 3600) * patches
            return found

        self._haze_ug_m3, self._dust_ug_m3 = total(self.scenario.haze), total(self.scenario.dust)
        weather.sunlight_w_m2 *= 0.5 ** (self._haze_ug_m3 / HAZE_HALVES_SUN_UG_M3)
        for fog in self.scenario.fog:
            weather.humidity_pct += (FOG_HUMIDITY_PCT - weather.humidity_pct) * extent(
                fog, FOG_RISE_S
            )

    def _ignition_cell(self, fire: Fire) -> tuple[int, int]:
        """The nearest cell that can burn, since a point picked from a map may lie on a road."""
        landscape = self.landscape
        east_m, north_m = fire.place.metres_from(landscape.origin)
        where = f"fires: the fire at hour {fire.at_h:g}"
        if landscape.cell(east_m, north_m) is None:
            raise InputError(f"{where} is off the map; move it, or raise terrain.size_m")
        distances_m = np.hypot(*np.meshgrid(landscape.axis_m - east_m, landscape.axis_m - north_m))
        distances_m[~np.isin(landscape.fuel, list(FUEL_MODELS))] = np.inf
        if distances_m.min() > IGNITION_SEARCH_M + CELL_M:
            raise InputError(f"{where} has nothing to burn within {IGNITION_SEARCH_M:g} m; move it")
        return divmod(int(distances_m.argmin()), len(distances_m))

    def _plume_of(self, source: SmallSource, points_m: Points, steps: int | slice) -> Array:
        offsets_m = points_m - complex(*source.place.metres_from(self.landscape.origin))
        return steady_plume(offsets_m, self.weather.wind[steps, None], source.pm25_g_h / 3600)

    def _add_source(self, source: SmallSource, by_step: dict[int, NDArray[np.floating]]) -> None:
        steps = slice(int(source.at_s / STEP_S), int(source.until_s / STEP_S) + 1)
        for step, smoke in enumerate(self._plume_of(source, self.points_m, steps), steps.start):
            by_step[step] = smoke + by_step.get(step, 0)

    def _add_fire(self) -> Plume:
        puffs = Puffs.of_fire(self.landscape, self.arrival_s, self.scenario.duration_s)
        plume = Plume(puffs, self.weather)
        for step in plume.steps:
            smoke = plume.at_points(step, self.points_m)
            self._smoke_by_step[step] = smoke + self._smoke_by_step.get(step, 0)
            reached = smoke >= NOTICEABLE_UG_M3
            self.fire_sensed_s[reached] = np.minimum(self.fire_sensed_s[reached], step * STEP_S)
        return plume

    def _add_gauges(self) -> dict[int, Recording]:
        scenario, recordings = self.scenario, {}
        start_s = scenario.zoned_start.timestamp()
        for gauge in scenario.gauges:
            recordings[len(self.sites)] = Recording(gauge.logs, start_s, scenario.duration_s)
            self._add_site(gauge.name, gauge.place, "gauges")
        return recordings

    def _add_site(self, name: str, spot: Spot, key: str, is_drone: bool = False) -> None:
        if any(site.name == name for site in self.sites):
            raise InputError(f"{key}: two nodes are called '{name}'; rename one")
        origin = self.landscape.origin
        self.sites.append(Site(name, origin.moved(*spot.metres_from(origin)), is_drone))

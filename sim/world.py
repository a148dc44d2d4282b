"""The truth of a scenario: the air at each site, and when the fire gets there."""

import math
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from tocsin.runtime.errors import InputError
from tocsin.sim.fire import arrival_s
from tocsin.sim.fuels import FUEL_MODELS
from tocsin.sim.landscape import CELL_M, build_landscape
from tocsin.sim.scenario import Fire, Scenario, SmallSource, Spell
from tocsin.sim.smoke import CO_PPM_PER_UG_M3, Plume, Puffs
from tocsin.sim.weather import STEP_S, Weather

CLEAN_CO_PPM = 0.15
FOG_HUMIDITY_PCT = 100.0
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
        cells = [landscape.cell(*position_m) for position_m in self.positions_m]
        self.burns_s = [float(beside_s[cell]) if cell else math.inf for cell in cells]

        self.plumes = [
            Plume(self._small_puffs(source), self.weather) for source in scenario.small_sources
        ]
        if self.ignitions:
            self.plumes.append(Plume(Puffs.of_fire(landscape, self.arrival_s, end_s), self.weather))
        self._smoke_by_step: dict[int, NDArray[np.float32]] = {}
        self.fire_sensed_s = np.array(self.burns_s) - 5 * FLAME_WARNING_S
        for plume in self.plumes:
            self._sample(plume, from_fire=bool(self.ignitions) and plume is self.plumes[-1])

    def air(self, station: int, time_s: float) -> dict[str, float]:
        step, weather = int(time_s / STEP_S), self.weather
        plumes = self._smoke_by_step.get(step)
        smoke = self._haze_ug_m3.item(step) + (0.0 if plumes is None else plumes.item(station))
        heat_c = FLAME_HEAT_C * math.exp(min(time_s - self.burns_s[station], 0) / FLAME_WARNING_S)
        return {
            "pm25": weather.pm25_ug_m3.item(step) + smoke,
            "co": CLEAN_CO_PPM + CO_PPM_PER_UG_M3 * smoke,
            "temperature": weather.temperature_c.item(step) + heat_c,
            "humidity": weather.humidity_pct.item(step),
        }

    def exposure(self, time_s: float) -> tuple[float, float]:
        step = int(time_s / STEP_S)
        return self.weather.sunlight_w_m2.item(step), self.weather.temperature_c.item(step)

    def smoke_map(self, time_s: float, axis_m: NDArray[np.float64]) -> NDArray[np.float32]:
        step = int(time_s / STEP_S)
        smoke = np.full((len(axis_m),) * 2, self._haze_ug_m3[step], np.float32)
        for plume in self.plumes:
            if step in plume.steps:
                smoke += plume.on_grid(step, axis_m)
        return smoke

    def _apply_haze_and_fog(self) -> None:
        weather = self.weather
        times_s = np.arange(len(weather.drift_m)) * STEP_S

        def extent(spell: Spell, rise_s: float) -> NDArray[np.float64]:
            edges_s = np.minimum(times_s - spell.at_s, spell.until_s + rise_s - times_s)
            return np.clip(edges_s / rise_s, 0, 1)

        self._haze_ug_m3 = np.zeros(len(times_s))
        for haze in self.scenario.haze:
            self._haze_ug_m3 += haze.pm25_ug_m3 * extent(haze, haze.rise_h * 3600)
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

    def _small_puffs(self, source: SmallSource) -> Puffs:
        at_m = complex(*source.place.metres_from(self.landscape.origin))
        until_s = min(source.until_s, self.scenario.duration_s)
        return Puffs.of_point(at_m, source.at_s, until_s, source.pm25_g_h / 3600)

    def _sample(self, plume: Plume, from_fire: bool) -> None:
        points_m = np.array([complex(*position_m) for position_m in self.positions_m])
        for step in plume.steps:
            smoke = plume.at_points(step, points_m)
            self._smoke_by_step[step] = smoke + self._smoke_by_step.get(step, 0)
            if from_fire:
                reached = smoke >= NOTICEABLE_UG_M3
                self.fire_sensed_s[reached] = np.minimum(self.fire_sensed_s[reached], step * STEP_S)

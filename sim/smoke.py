"""Smoke as Gaussian puffs that ride the wind and spread as they go."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.sim.fuels import FUEL_MODELS, KG_M2_PER_LB_FT2
from tocsin.sim.landscape import CELL_M, Landscape, Points
from tocsin.sim.weather import STEP_S, Weather

PM25_G_PER_KG = 12.0
CO_PPM_PER_UG_M3 = 0.0065  # 90 g of CO for each 12 g of particles.
GROUND_SHARE = 0.15  # Heat lifts the rest above the sensors.
CELL_BURNS_S = 300.0
PUFF_LIFE_S = 1800.0
SOURCES_MAX = 40  # For each step. A larger fire is cut into larger blocks.
BLOCK_MIN_M = 90.0
DEPTH_AT_SOURCE_M = 10.0
SMALL_SOURCE_M = 3.0
LIGHTEST_WIND_M_S = 1.0  # Still air mixes too.

type Array = NDArray[np.float64]


class Puffs(NamedTuple):
    """In the order of their release."""

    step: NDArray[np.int64]
    at_m: Points
    mass_g: Array
    width_m: Array

    @classmethod
    def of_fire(cls, landscape: Landscape, arrival_s: Array, until_s: float) -> Self:
        rows, columns = np.nonzero(np.isfinite(arrival_s))
        order = np.argsort(arrival_s[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        lit_s = arrival_s[rows, columns]
        at_m = landscape.axis_m[columns] + 1j * landscape.axis_m[rows]
        burnt_kg = np.array([_burnt_kg_m2(n) for n in landscape.fuel[rows, columns].tolist()])
        step_g = burnt_kg * CELL_M**2 * PM25_G_PER_KG * GROUND_SHARE * STEP_S / CELL_BURNS_S

        steps = np.arange(int(lit_s[0] / STEP_S), int(until_s / STEP_S) + 1)
        alight = np.searchsorted(lit_s, (steps * STEP_S - CELL_BURNS_S, steps * STEP_S)).tolist()
        blocks = map(_Blocks(at_m, step_g).of, map(slice, *alight, strict=True))
        centres_m, masses_g, sides_m = zip(*blocks, strict=True)
        counts = list(map(len, masses_g))
        widths_m = np.repeat(sides_m, counts) / 2
        return cls(
            steps.repeat(counts), np.concatenate(centres_m), np.concatenate(masses_g), widths_m
        )


class Plume:
    """PM2.5 at ground level, in µg/m³."""

    def __init__(self, puffs: Puffs, weather: Weather) -> None:
        self._puffs = puffs
        self._weather = weather
        faded = int(puffs.step.max(initial=0)) + int(PUFF_LIFE_S / STEP_S)
        last = min(faded, len(weather.drift_m) - 1)
        self.steps = range(puffs.step.min(initial=last), last + 1)

    def at_points(self, step: int, points_m: Points) -> NDArray[np.float32]:
        centres_m, peaks, sharpness = self._aloft(step)
        offsets_m = (points_m[:, None] - centres_m).astype(np.complex64)
        return np.asarray(_bell(offsets_m.real**2 + offsets_m.imag**2, sharpness) @ peaks)

    def on_grid(self, step: int, axis_m: Array) -> NDArray[np.float32]:
        """A round puff is a product of two curves, so the whole map is one matrix product."""
        centres_m, peaks, sharpness = self._aloft(step)
        axis = axis_m.astype(np.float32)[:, None]
        east = _bell((axis - centres_m.real.astype(np.float32)) ** 2, sharpness)
        north = _bell((axis - centres_m.imag.astype(np.float32)) ** 2, sharpness)
        north *= peaks
        return np.asarray(north @ east.T)

    def _aloft(self, step: int) -> tuple[Points, NDArray[np.float32], NDArray[np.float32]]:
        puffs, weather = self._puffs, self._weather
        aloft = slice(*np.searchsorted(puffs.step, (step - PUFF_LIFE_S / STEP_S, step + 0.5)))
        born = puffs.step[aloft]
        centres_m = puffs.at_m[aloft] + weather.drift_m[step] - weather.drift_m[born]
        path_m = (step - born) * STEP_S * max(weather.wind_m_s, LIGHTEST_WIND_M_S)
        width_m2, depth_m = _spread(path_m, puffs.width_m[aloft], DEPTH_AT_SOURCE_M)
        peaks = 2e6 * puffs.mass_g[aloft] / ((2 * np.pi) ** 1.5 * width_m2 * depth_m)
        return centres_m, peaks.astype(np.float32), (-0.5 / width_m2).astype(np.float32)


def steady_plume(offsets_m: Points, wind: Points, pm25_g_s: float) -> Array:
    """Of a point source. Puffs are too far apart for a node in the next garden."""
    speed_m_s = np.maximum(np.abs(wind), LIGHTEST_WIND_M_S)
    along = offsets_m * np.exp(-1j * np.angle(wind))
    width_m2, depth_m = _spread(np.maximum(along.real, 0), SMALL_SOURCE_M, SMALL_SOURCE_M)
    aside_m2 = along.imag**2 + np.minimum(along.real, 0) ** 2
    peak = 1e6 * pm25_g_s / (np.pi * speed_m_s * np.sqrt(width_m2) * depth_m)
    return np.asarray(peak * _bell(aside_m2, -0.5 / width_m2))


def _spread(path_m: Array, width_m: Array | float, depth_m: float) -> tuple[Array, Array]:
    """Briggs's curves for open country and slightly unstable air: squared width, and depth."""
    width_m2 = width_m**2 + (0.11 * path_m) ** 2 / (1 + 1e-4 * path_m)
    return width_m2, np.sqrt(depth_m**2 + (0.08 * path_m) ** 2 / (1 + 2e-4 * path_m))


def _bell(squares_m2: NDArray[np.floating], sharpness: NDArray[np.floating]) -> NDArray[np.float32]:
    """It overwrites `squares_m2`."""
    squares_m2 *= sharpness
    # Cut off before the tail turns into denormal numbers, which are slow.
    return np.asarray(np.exp(squares_m2.clip(-30, 0, out=squares_m2), out=squares_m2))


@cache
def _burnt_kg_m2(fuel_number: int) -> float:
    """The fine fuel and half of the 10 h sticks burn in the front."""
    fine, sticks, _, herb, woody = FUEL_MODELS[fuel_number].loads_lb_ft2
    return (fine + sticks / 2 + herb + woody) * KG_M2_PER_LB_FT2


class _Blocks:
    """Burning cells, merged in the smallest squares of which there are few enough."""

    def __init__(self, at_m: Points, mass_g: Array) -> None:
        self._weights = mass_g, mass_g * at_m.real, mass_g * at_m.imag
        self._block_of = cache(lambda side_m: np.unique_inverse(np.round(at_m / side_m))[1])

    def of(self, cells: slice) -> tuple[Points, Array, float]:
        """Their centres, masses and side."""
        side_m = BLOCK_MIN_M
        while True:
            member = self._block_of(side_m)[cells]
            if len(used := np.bincount(member).nonzero()[0]) <= SOURCES_MAX:
                break
            side_m *= 1.5
        mass_g, east, north = [np.bincount(member, each[cells])[used] for each in self._weights]
        return np.asarray((east + 1j * north) / mass_g), mass_g.astype(float), side_m

"""When a node anywhere on the map would see each of many fires, without simulating the node."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from tocsin.sim.ignitions import Start, Threat
from tocsin.sim.landscape import Points
from tocsin.sim.smoke import Array, Plume, Puffs
from tocsin.sim.weather import STEP_S, Weather

HORIZON_S = 1800  # A fire that is not seen by then counts as this late.
LOOK_STEPS = 3
SPACING_MIN_M = 90.0
SIDE_MAX = 160
WINDOW_M = 6000.0

type Seconds = NDArray[np.int16]


@dataclass(frozen=True)
class Sightings:
    axis_m: Array  # Of a square lattice over the map.
    seen_s: Seconds  # By lattice point, row after row, and by fire.
    fires_m: Points

    @classmethod
    def of(
        cls,
        threat: Threat,
        stream: str,
        fires: int,
        winds: int,
        done: Callable[[], None] = lambda: None,
    ) -> Self:
        """`done` is called after each fire."""
        size_m = threat.landscape.size_m
        side = min(int(size_m / SPACING_MIN_M), SIDE_MAX)
        axis_m = ((np.arange(side) + 0.5) / side - 0.5) * size_m
        random = np.random.default_rng(Random(stream).getrandbits(64))
        centres_m = threat.landscape.centres_m
        starts = islice(threat.draw(stream, math.ceil(fires / winds)), fires)
        seen_s, fires_m = np.empty((side * side, fires), np.int16), np.empty(fires, complex)
        for fire, start in enumerate(starts):
            seen_s[:, fire] = _seen_s(threat, start, axis_m, random).ravel()
            fires_m[fire] = centres_m.flat[start.cell]
            done()
        return cls(axis_m, seen_s, fires_m)

    @property
    def lattice_m(self) -> Points:
        return np.ravel(self.axis_m + 1j * self.axis_m[:, None])

    def at(self, points_m: Points) -> Seconds:
        """By point and by fire, from the nearest lattice point. Off the map, nothing is seen."""
        side, spacing_m = len(self.axis_m), self.axis_m[1] - self.axis_m[0]
        at = np.rint((np.stack([points_m.imag, points_m.real]) - self.axis_m[0]) / spacing_m)
        seen_s: Seconds = self.seen_s[
            np.ravel_multi_index(tuple(at.astype(int)), (side, side), "clip")
        ]
        seen_s[((at < 0) | (at >= side)).any(axis=0)] = HORIZON_S
        return seen_s


def nth_soonest_s(seen_s: Seconds, witness: int) -> Seconds:
    """For each fire, when the first or a later witness sees it."""
    if len(seen_s) < witness:
        return np.full(seen_s.shape[1], HORIZON_S, np.int16)
    return np.asarray(np.partition(seen_s, witness - 1, axis=0)[witness - 1])


def _seen_s(threat: Threat, start: Start, axis_m: Array, random: np.random.Generator) -> Array:
    """The simulator's own fire and smoke, with a threshold and a delay in place of the node."""
    landscape, scenario = threat.landscape, threat.scenario
    arrival_s = dijkstra(start.graph, indices=start.cell, limit=HORIZON_S).reshape(
        landscape.fuel.shape
    )
    puffs = Puffs.of_fire(landscape, arrival_s, HORIZON_S)
    weather = Weather(start.weather, landscape.origin, scenario.zoned_start, HORIZON_S, random)

    # Only a window downwind is worth computing. Moving the puffs lets one axis serve both ways.
    span = min(int(WINDOW_M / (axis_m[1] - axis_m[0])), len(axis_m))
    middle_m = (
        puffs.at_m[0]
        + np.sign(start.weather.wind) * min(start.weather.wind_m_s / 3, 1) * WINDOW_M / 3
    )
    corner = np.searchsorted(axis_m, (middle_m.imag, middle_m.real)) - span // 2
    row, column = np.clip(corner, 0, len(axis_m) - span)
    shift_m = complex(axis_m[column], axis_m[row]) - complex(axis_m[0], axis_m[0])
    plume = Plume(puffs._replace(at_m=puffs.at_m - shift_m), weather)

    seen_s = np.full((len(axis_m),) * 2, float(HORIZON_S))
    window_s = seen_s[row : row + span, column : column + span]
    detection, sampling = scenario.node.detection, scenario.node.sampling
    delay_s = sampling.calm_s / 2 + detection.hold_s / 2
    for step in range(LOOK_STEPS, int((HORIZON_S - delay_s) / STEP_S), LOOK_STEPS):
        smoky = plume.on_grid(step, axis_m[:span]) >= detection.plume_rise_ug_m3
        window_s[smoky] = np.minimum(window_s[smoky], step * STEP_S + delay_s)
    return seen_s

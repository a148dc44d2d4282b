"""When the fire reaches each cell: the quickest path through Rothermel's ellipses."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tocsin.sim.fuels import FUEL_MODELS
from tocsin.sim.landscape import CELL_M, Landscape
from tocsin.sim.rothermel import FuelBed, Moisture

# Rows north and columns east. Knight's moves keep an ellipse from turning into a diamond.
_STEPS = [(r, c) for r in range(-2, 3) for c in range(-2, 3) if math.gcd(r, c) == 1]
_MARGIN = 2


def arrival_s(
    landscape: Landscape,
    moisture: Moisture,
    midflame_wind_m_s: complex,
    ignitions: Sequence[tuple[tuple[int, int], float]],
    until_s: float,
) -> NDArray[np.float64]:
    """From cells and the times that they ignite. Infinite where it has not come by `until_s`."""
    shape = landscape.fuel.shape
    arrival = np.full(shape, np.inf)
    if not ignitions:
        return arrival
    graph = travel_graph(landscape, moisture, midflame_wind_m_s)
    for cell, lit_s in ignitions:
        start = np.ravel_multi_index(cell, shape)
        travel_s = dijkstra(graph, indices=start, limit=max(until_s - lit_s, 0))
        arrival = np.minimum(arrival, lit_s + travel_s.reshape(shape))
    return arrival


def travel_graph(landscape: Landscape, moisture: Moisture, wind_m_s: complex) -> csr_array:
    """The seconds from each cell to its neighbours, with the cells numbered row by row."""
    size, upslope = len(landscape.fuel), landscape.upslope()
    head_m_s = np.zeros((size, size))
    focus = np.zeros((size, size), complex)  # The heading, scaled by the eccentricity.
    for number in set(np.unique(landscape.fuel).tolist()) & set(FUEL_MODELS):
        cells = landscape.fuel == number
        spread = FuelBed(FUEL_MODELS[number], moisture).spread(wind_m_s, upslope[cells])
        head_m_s[cells] = spread.head_m_min / 60
        focus[cells] = spread.heading * spread.eccentricity
    flank_m_s = head_m_s * (1 - np.abs(focus))

    numbers = np.arange(size * size, dtype=np.int32).reshape(size, size)
    sources, targets, times_s = [], [], []
    for rows, columns in _STEPS:
        step = complex(columns, rows)
        with np.errstate(divide="ignore"):
            pace_s_m = (1 - (focus * np.sign(step).conjugate()).real) / flank_m_s
        padded = np.pad(pace_s_m, _MARGIN, constant_values=np.inf)
        # A knight's move also crosses the two cells between, so it cannot jump a firebreak.
        crossed = {(0, 0), (rows, columns)}
        if abs(rows * columns) == 2:
            crossed |= {(rows // 2, columns // 2), (-(-rows // 2), -(-columns // 2))}
        paces = [padded[_MARGIN + r :, _MARGIN + c :][:size, :size] for r, c in sorted(crossed)]
        time_s = np.mean(paces, axis=0) * abs(step) * CELL_M
        passable = np.isfinite(time_s)
        sources.append(numbers[passable])
        targets.append(numbers[passable] + rows * size + columns)
        times_s.append(time_s[passable])
    edges = (np.concatenate(sources), np.concatenate(targets))
    return csr_array((np.concatenate(times_s), edges), shape=(size * size,) * 2)

"""Even grids, to measure a placement against. They need not keep their mesh connected."""

import math
from collections.abc import Iterator

import numpy as np

from tocsin.sim.ignitions import Threat
from tocsin.sim.landscape import Points
from tocsin.sim.siting.sightings import Sightings, nth_soonest_s


def even_grids(threat: Threat, fires_m: Points, count: int) -> Iterator[tuple[str, Points]]:
    """Square and staggered, over the map, over the homes, and over where the fires start."""
    half_m = threat.landscape.size_m / 2 * (1 + 1j)
    areas = {
        "the map": (-half_m, half_m),
        "the homes": _box(threat.homes_m, 0),
        "the fires": _box(fires_m, 0),
        "the middle 90% of the fires": _box(fires_m, 0.05),
    }
    for area, (low_m, high_m) in areas.items():
        size_m = high_m - low_m
        ideal = math.sqrt(count * (size_m.imag + 1) / (size_m.real + 1))
        for rows in sorted({min(max(whole, 1), count) for whole in (int(ideal), int(ideal) + 1)}):
            for staggered in (False, True):
                points_m = []
                for row, members in enumerate(np.array_split(np.arange(count), rows)):
                    offset = 0.5 + staggered * (row % 2 - 0.5) / 2
                    east_m = (np.arange(len(members)) + offset) / len(members) * size_m.real
                    points_m.append(low_m + east_m + 1j * (row + 0.5) / rows * size_m.imag)
                name = f"{rows} {'staggered ' * staggered}rows over {area}"
                yield name, np.concatenate(points_m)


def ranked_grids(threat: Threat, sightings: Sightings, count: int) -> list[tuple[str, Points]]:
    """The one that sees these fires soonest comes first."""
    grids = even_grids(threat, sightings.fires_m, count)
    return sorted(grids, key=lambda grid: nth_soonest_s(sightings.at(grid[1]), 1).mean())


def _box(points_m: Points, trimmed: float) -> tuple[complex, complex]:
    east_m, north_m = np.quantile([points_m.real, points_m.imag], (trimmed, 1 - trimmed), axis=1).T
    return complex(east_m[0], north_m[0]), complex(east_m[1], north_m[1])

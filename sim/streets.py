"""Streets and homes for a generated town, in the files that a real town's would come in."""

import cmath
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from tocsin.runtime.geo import Place
from tocsin.runtime.tables import write_table
from tocsin.sim.people import PeopleSettings
from tocsin.sim.world import World

BLOCK_M = 150.0
HOMES_PER_BLOCK = 16
ROADS_OUT = {"North Road": 95, "East Road": -15, "Canyon Road": 215}  # Degrees left from east.
OUT_SHARE = 0.4  # Of the map's width: how far the roads lead.


@contextmanager
def with_streets(people: PeopleSettings | None, world: World) -> Iterator[PeopleSettings | None]:
    """The same settings, naming files that last as long as the context if they named none."""
    if not people or people.roads:
        yield people
        return
    with TemporaryDirectory() as name:
        roads, origins, exits = (Path(name, file) for file in ("r.graphml", "o.csv", "e.csv"))
        homes, ends = _lay_out(world, roads)
        _write(origins, "households", [(place, HOMES_PER_BLOCK) for place in homes])
        _write(exits, "name", ends)
        yield replace(people, roads=roads, origins=origins, exits=exits)


def _lay_out(world: World, path: Path) -> tuple[list[Place], list[tuple[Place, object]]]:
    """Writes the roads, and returns the street corners and the named exits."""
    import networkx

    def place(at_m: complex) -> Place:
        return world.landscape.origin.moved(at_m.real, at_m.imag)

    radius_m = max(world.scenario.terrain.town_radius_m, BLOCK_M)
    blocks = range(-int(radius_m / BLOCK_M), int(radius_m / BLOCK_M) + 1)
    grid_m = (BLOCK_M * complex(*steps) for steps in itertools.product(blocks, blocks))
    corners_m = dict.fromkeys(at_m for at_m in grid_m if abs(at_m) <= radius_m)
    graph = networkx.Graph()
    for at_m, step_m in itertools.product(corners_m, (BLOCK_M, 1j * BLOCK_M)):
        if at_m + step_m in corners_m:
            main = not (at_m / step_m).imag
            graph.add_edge(at_m, at_m + step_m, highway="tertiary" if main else "residential")

    ends: list[tuple[Place, object]] = []
    for name, angle_deg in ROADS_OUT.items():
        end_m = cmath.rect(OUT_SHARE * world.landscape.size_m, math.radians(angle_deg))
        gate_m = min(corners_m, key=lambda at_m: abs(at_m - end_m))
        pieces = math.ceil(abs(end_m - gate_m) / BLOCK_M)
        road_m = [gate_m + (end_m - gate_m) * i / pieces for i in range(pieces + 1)]
        networkx.add_path(graph, road_m, highway="tertiary", name=name)
        ends.append((place(end_m), name))
    for at_m in graph:
        graph.nodes[at_m].update(lat=place(at_m).lat, lon=place(at_m).lon)
    networkx.write_graphml(graph, path)
    return list(map(place, corners_m)), ends


def _write(path: Path, title: str, rows: list[tuple[Place, object]]) -> None:
    write_table(path, ("lat", "lon", title), ((at.lat, at.lon, value) for at, value in rows))

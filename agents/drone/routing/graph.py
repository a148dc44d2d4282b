"""The lines that a shortest route can use: those that graze a wall at each end.

The graph knows nothing of height or time. Each line carries the set of walls that it touches, as
the bits of an integer, and the search decides which of them matter. Grazing and crossing survive a
stretch of the map, so everything stays in degrees.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.geo import METRES_PER_DEGREE

Indices = NDArray[np.intp]
Link = tuple[
    int, int, float, float
]  # The vertex reached, the line's number, metres east and north.

CELLS_AT_ONCE = 200_000


class Outlines:
    """The rings of some walls, laid end to end."""

    def __init__(self, walls: Sequence[Wall], first: int = 0) -> None:
        rings = [(bit, ring) for bit, wall in enumerate(walls, first) for ring in wall.rings]
        sizes = np.array([len(ring) for _, ring in rings], int)
        self._xy = np.concatenate([np.empty((0, 2)), *(ring for _, ring in rings)])
        self._columns = np.vstack([self._xy.T, np.ones(len(self._xy))])
        self._wall = np.repeat([bit for bit, _ in rings], sizes).astype(int)
        self._is_side = np.ones(len(self._xy), bool)
        self._is_side[np.cumsum(sizes) - 1] = False
        self._shapes = np.array([wall.shape for wall in walls], object)
        self._boxes = shapely.bounds(self._shapes).reshape(-1, 4).T
        self._first = first

    def crossings(self, starts: Array, ends: Array) -> tuple[Indices, Indices]:
        """Pairs of a line and a wall whose outline it crosses."""
        step = ends - starts
        across = np.empty((len(step), 3))
        across[:, 0], across[:, 1] = -step[:, 1], step[:, 0]
        across[:, 2] = step[:, 1] * starts[:, 0] - step[:, 0] * starts[:, 1]
        width = max(len(self._xy), 1)
        rows, found = CELLS_AT_ONCE // width + 1, [np.empty(0, int)]
        for top in range(0, len(step), rows):
            left = (across[top : top + rows] @ self._columns > 0).ravel()
            found.append(np.flatnonzero(left[1:] != left[:-1]) + top * width)
        line, side = np.divmod(np.concatenate(found), width)
        real = self._is_side[side]
        line, side = line[real], side[real]
        # Those sides straddle the endless line. Keep the ones that the two ends straddle.
        corner = self._xy.take(side, axis=0)
        along = self._xy.take(side + 1, axis=0) - corner
        before = _cross(along, starts.take(line, axis=0) - corner)
        hit = before * (before + _cross(along, step.take(line, axis=0))) <= 0
        return line[hit], self._wall[side[hit]]

    def holding(self, points: Array) -> list[int]:
        """For each point, the set of walls that it is in."""
        x, y, (west, south, east, north) = points[:, :1], points[:, 1:], self._boxes
        point, wall = np.nonzero((west <= x) & (x <= east) & (south <= y) & (y <= north))
        held = shapely.intersects_xy(self._shapes[wall], x[point, 0], y[point, 0])
        return _marked([0] * len(points), point[held], wall[held] + self._first)


class Graph:
    """Grows as routes run into walls, so that its size follows the flight and not the country."""

    def __init__(self) -> None:
        self.walls: dict[Wall, int] = {}  # Each one's bit.
        self.corners = np.empty((0, 3, 2))
        self.inside: list[int] = []  # For each corner, the walls that it is in.
        self.links: list[list[Link]] = []  # For each corner.
        self.touched: list[int] = []  # For each line, the walls that it crosses.
        self.outlines = Outlines([])
        self._ends = np.empty((0, 2), int)

    def learn(self, walls: Sequence[Wall]) -> None:
        if not walls:
            return
        known, fresh = len(self.corners), Outlines(walls, len(self.walls))
        at = self.corners[:, 0]
        _marked(self.touched, *fresh.crossings(at[self._ends[:, 0]], at[self._ends[:, 1]]))
        self.inside = [old | new for old, new in zip(self.inside, fresh.holding(at), strict=True)]

        self.walls |= {wall: bit for bit, wall in enumerate(walls, len(self.walls))}
        self.outlines = Outlines(list(self.walls))
        self.corners = np.concatenate([self.corners, *(wall.corners for wall in walls)])
        at = self.corners[:, 0]
        self.inside += self.outlines.holding(at[known:])
        self.links += [[] for _ in at[known:]]

        tail, head = np.concatenate([*self._grazing_both(known)], axis=1)
        crossed = self.outlines.crossings(at[tail], at[head])
        _join(self.links, at, tail, head, len(self.touched))
        self.touched += _marked([0] * len(tail), *crossed)
        self._ends = np.concatenate([self._ends, np.c_[tail, head]])

    def with_points(self, points: Array, solid: NDArray[np.bool_]) -> "FlightGraph":
        """Add places that a route may turn at freely. Lines across `solid` walls are left out."""
        count, at = len(self.corners), np.concatenate([self.corners[:, 0], points])
        seen = np.ones((len(points), len(at)), bool)
        seen[:, :count] = _grazes(self.corners, points[:, None] - at[:count])
        seen[:, count:] = np.tri(len(points), k=-1, dtype=bool)
        tail, head = np.nonzero(seen)
        tail += count
        line, wall = self.outlines.crossings(at[tail], at[head])
        clear = np.ones(len(tail), bool)
        clear[line[solid[wall]]] = False
        kept, number = clear[line], np.cumsum(clear) - 1
        touched = _marked([0] * int(clear.sum()), number[line[kept]], wall[kept])
        links = self.links + [[] for _ in points]
        for corner in set(head[clear].tolist()):
            links[corner] = links[corner].copy()
        _join(links, at, tail[clear], head[clear], len(self.touched))
        inside = self.inside + self.outlines.holding(points)
        return FlightGraph(at, inside, links, self.touched + touched, count)

    def _grazing_both(self, first: int) -> Iterator[Indices]:
        """Pairs of corners, the first of which is new."""
        at, rows = self.corners[:, 0], CELLS_AT_ONCE // len(self.corners) + 1
        for top in range(first, len(at), rows):
            step = at[: top + rows] - at[top : top + rows, None]
            tail, head = np.nonzero(_grazes(self.corners[top : top + rows, None], step))
            keep = (head < tail + top) & _grazes(self.corners[head], step[tail, head])
            yield np.array([tail[keep] + top, head[keep]])


class FlightGraph:
    """The graph with one flight's own points, the first two of which are its start and goal."""

    def __init__(
        self, at: Array, inside: list[int], links: list[list[Link]], touched: list[int], start: int
    ) -> None:
        self.at, self.inside, self.links, self.touched = at, inside, links, touched
        self.start, self.goal = start, start + 1


def steps_m(starts: Array, ends: Array) -> Array:
    """Metres east and north, as `Place.distance_m` measures them."""
    step = (ends - starts) * METRES_PER_DEGREE
    step[..., 0] *= np.cos(np.radians((starts[..., 1] + ends[..., 1]) / 2))
    return step


def _join(links: list[list[Link]], at: Array, tail: Indices, head: Indices, first: int) -> None:
    rows = zip(tail.tolist(), head.tolist(), *steps_m(at[tail], at[head]).T.tolist(), strict=True)
    for line, (one, other, east_m, north_m) in enumerate(rows, first):
        links[one].append((other, line, east_m, north_m))
        links[other].append((one, line, -east_m, -north_m))


def _marked(sets: list[int], index: Indices, wall: Indices) -> list[int]:
    for each, bit in zip(index.tolist(), wall.tolist(), strict=True):
        sets[each] |= 1 << bit
    return sets


def _grazes(corners: Array, step: Array) -> NDArray[np.bool_]:
    """Whether a line in this direction has the corner's two neighbours on one side."""
    return _cross(step, corners[..., 1, :]) * _cross(step, corners[..., 2, :]) >= 0


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]

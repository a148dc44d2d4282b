"""The lines that a shortest route can use: those that graze a wall at each end.

The graph knows nothing of height or time. Each line carries the set of walls that it touches, as
the bits of an integer, and the search decides which of them matter. Grazing and crossing survive a
stretch of the map, so everything stays in degrees.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import or_

import numpy as np
import shapely
from numpy.typing import NDArray

from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.geo import METRES_PER_DEGREE

type Indices = NDArray[np.intp]
# The vertex reached, the walls touched, and metres east and north.
type Link = tuple[int, int, float, float]

CELLS_AT_ONCE = 200_000


class Outlines:
    """The rings of some walls, laid end to end."""

    def __init__(self, walls: Sequence[Wall], first: int = 0) -> None:
        rings = [(bit, ring) for bit, wall in enumerate(walls, first) for ring in wall.rings]
        sizes = np.array([len(ring) for _, ring in rings], int)
        x, y = np.concatenate([np.empty((0, 2)), *(ring for _, ring in rings)]).T
        self._points = np.array([x, y, np.ones(len(x))])
        self._wall = np.repeat([bit for bit, _ in rings], sizes).astype(int)
        self._sides = _lines(x, y, np.roll(x, -1), np.roll(y, -1))
        self._sides[:, np.cumsum(sizes) - 1] = [[0], [0], [1]]  # No side leads to the next ring.
        self._shapes = np.array([wall.shape for wall in walls], object)
        self._boxes = shapely.bounds(self._shapes).reshape(-1, 4).T
        self._first, self._count = first, first + len(walls)

    def crossings(self, starts: Array, ends: Array) -> list[int]:
        """For each line, the set of walls whose outlines it crosses."""
        rows, sets = CELLS_AT_ONCE // max(len(self._wall), 1) + 1, []
        for top in range(0, len(starts), rows):
            sets += _sets(self._crossed(starts[top : top + rows], ends[top : top + rows]))
        return sets

    def _crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        ends_xy, width = np.concatenate([starts.T, ends.T]), max(len(self._wall), 1)
        left = (_lines(*ends_xy).T @ self._points > 0).ravel()
        cell = (left[1:] != left[:-1]).nonzero()[0]
        line = cell // width
        side = cell - line * width
        # Those sides straddle the endless line. Keep the ones that the two ends straddle.
        (a, b, c), (x0, y0, x1, y1) = self._sides.take(side, axis=1), ends_xy.take(line, axis=1)
        hit = ((a * x0 + b * y0 + c) * (a * x1 + b * y1 + c) <= 0).nonzero()[0]
        crossed = np.zeros((len(starts), self._count // 64 * 64 + 64), bool)
        crossed[line[hit], self._wall[side[hit]]] = True
        return crossed

    def holding(self, points: Array) -> list[int]:
        """For each point, the set of walls that it is in."""
        x, y, (west, south, east, north) = points[:, :1], points[:, 1:], self._boxes
        point, wall = np.nonzero((west <= x) & (x <= east) & (south <= y) & (y <= north))
        held = shapely.intersects_xy(self._shapes[wall], x[point, 0], y[point, 0])
        sets = [0] * len(points)
        for each, bit in zip(point[held].tolist(), wall[held].tolist(), strict=True):
            sets[each] |= 1 << self._first + bit
        return sets


class Graph:
    """Grows as routes run into walls, so that its size follows the flight and not the country."""

    def __init__(self) -> None:
        self.walls: dict[Wall, int] = {}  # Each one's bit.
        self.corners = np.empty((0, 3, 2))
        self.inside: list[int] = []  # For each corner, the walls that it is in.
        self.outlines = Outlines([])
        self.bounds = [0.0, 0.0, 0.0, 0.0]  # West, south, east and north of the corners.
        self._ends = np.empty((0, 2), int)
        self._touched: list[int] = []  # For each line, the walls that it crosses.
        # For each corner: links, with the number of the line in place of its walls.
        self._lines_of: dict[int, list[Link]] = defaultdict(list)

    def learn(self, walls: Sequence[Wall]) -> None:
        if not walls:
            return
        known, fresh = len(self.corners), Outlines(walls, len(self.walls))
        at = self.corners[:, 0]
        crossed = fresh.crossings(at[self._ends[:, 0]], at[self._ends[:, 1]])
        self._touched = list(map(or_, self._touched, crossed, strict=True))
        self.inside = list(map(or_, self.inside, fresh.holding(at), strict=True))

        self.walls |= {wall: bit for bit, wall in enumerate(walls, len(self.walls))}
        self.outlines = Outlines(list(self.walls))
        self.corners = np.concatenate([self.corners, *(wall.corners for wall in walls)])
        at = self.corners[:, 0]
        self.bounds = [*at.min(axis=0).tolist(), *at.max(axis=0).tolist()]
        self.inside += self.outlines.holding(at[known:])

        tail, head = np.concatenate([*self._grazing_both(known)], axis=1)
        _join(self._lines_of, at, tail, head, count(len(self._touched)))
        self._touched += self.outlines.crossings(at[tail], at[head])
        self._ends = np.concatenate([self._ends, np.c_[tail, head]])

    def links(self, corner: int, solid: int) -> list[Link]:
        """Those that touch no `solid` wall."""
        return [
            (to, walls, east_m, north_m)
            for to, line, east_m, north_m in self._lines_of[corner]
            if not (walls := self._touched[line]) & solid
        ]

    def with_points(self, points: Array, solid: int) -> FlightGraph:
        """Add places that a route may turn at freely. Lines across `solid` walls are left out."""
        first, at = len(self.corners), np.concatenate([self.corners[:, 0], points])
        seen = np.empty((len(points), len(at)), bool)
        seen[:, :first] = _grazes(self.corners, points[:, None] - at[:first])
        seen[:, first:] = (order := np.arange(len(points))) < order[:, None]
        tail, head = seen.nonzero()
        tail += first
        touched = self.outlines.crossings(at.take(tail, axis=0), at.take(head, axis=0))
        direct = touched[tail.searchsorted(first + 2) - 1]  # From the goal to the start.
        clear = [line for line, walls in enumerate(touched) if not walls & solid]
        own: dict[int, list[Link]] = defaultdict(list)
        _join(own, at, tail.take(clear), head.take(clear), [touched[line] for line in clear])
        return FlightGraph(self, at, self.inside + self.outlines.holding(points), own, direct)

    def _grazing_both(self, first: int) -> Iterator[Indices]:
        """Pairs of corners, the first of which is new."""
        at, rows = self.corners[:, 0], CELLS_AT_ONCE // len(self.corners) + 1
        for top in range(first, len(at), rows):
            step = at[: top + rows] - at[top : top + rows, None]
            tail, head = np.nonzero(_grazes(self.corners[top : top + rows, None], step))
            keep = (head < tail + top) & _grazes(self.corners[head], step[tail, head])
            yield np.array([tail[keep] + top, head[keep]])


class FlightGraph:
    """The corners, then one flight's own points, the first two of which are its start and goal."""

    def __init__(
        self, shared: Graph, at: Array, inside: list[int], own: dict[int, list[Link]], direct: int
    ) -> None:
        self.at, self.inside, self._shared, self._own = at, inside, shared, own
        self.direct = direct  # The walls that the straight line crosses.
        self.start, self.goal = len(shared.corners), len(shared.corners) + 1
        self._corners, (self._x, self._y) = shared.corners, at.T.tolist()

    def links(self, vertex: int, solid: int) -> list[Link]:
        own = [link for link in self._own[vertex] if not link[1] & solid]
        return self._shared.links(vertex, solid) + own

    def wrapping(self, before: int, corner: int, links: list[Link]) -> list[Link]:
        """Those that go on around the corner's wall, for a route that came from `before`."""
        x, y, (_, (x1, y1), (x2, y2)) = self._x, self._y, self._corners[corner].tolist()
        wall_x, wall_y, here_x, here_y = x1 + x2, y1 + y2, x[corner], y[corner]
        came_x, came_y = here_x - x[before], here_y - y[before]
        side, kept = came_x * wall_y - came_y * wall_x, []
        for link in links:
            go_x, go_y = x[link[0]] - here_x, y[link[0]] - here_y
            if (
                (came_x * go_y - came_y * go_x) * side
                >= 0
                <= (go_x * wall_y - go_y * wall_x) * side
            ):
                kept.append(link)
        return kept


def steps_m(starts: Array, ends: Array) -> Array:
    """Metres east and north, as `Place.distance_m` measures them."""
    step = (ends - starts) * METRES_PER_DEGREE
    step[..., 0] *= np.cos(np.radians((starts[..., 1] + ends[..., 1]) / 2))
    return step


def _join(
    links: dict[int, list[Link]], at: Array, tail: Indices, head: Indices, labels: Iterable[int]
) -> None:
    steps = steps_m(at.take(tail, 0), at.take(head, 0)).T.tolist()
    for one, other, east_m, north_m, label in zip(
        tail.tolist(), head.tolist(), *steps, labels, strict=False
    ):
        links[one].append((other, label, east_m, north_m))
        links[other].append((one, label, -east_m, -north_m))


def _lines(x0: Array, y0: Array, x1: Array, y1: Array) -> Array:
    """The rows a, b and c of `a x + b y + c = 0`, for the lines through these points."""
    a, b = y0 - y1, x1 - x0
    return np.array([a, b, -a * x0 - b * y0])


def _sets(flags: NDArray[np.bool_]) -> list[int]:
    """Each row as an integer. Rows are whole words of 64 bits."""
    sets, *higher = (
        np.packbits(flags, bitorder="little").view("<u8").reshape(len(flags), -1).T.tolist()
    )
    for number, words in enumerate(higher, start=1):
        sets = [low | word << 64 * number for low, word in zip(sets, words, strict=True)]
    return list(sets)


def _grazes(corners: Array, step: Array) -> NDArray[np.bool_]:
    """Whether a line in this direction has the corner's two neighbours on one side."""
    return _cross(step, corners[..., 1, :]) * _cross(step, corners[..., 2, :]) >= 0


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]

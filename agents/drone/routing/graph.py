"""The lines that a shortest route can use: those that graze a wall at each end.

The graph knows nothing of height or time. Each line carries the set of walls that it touches, as
the bits of an integer, and the search decides which of them matter. Grazing and crossing survive a
stretch of the map, so everything stays in degrees.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.geo import METRES_PER_DEGREE

Indices = NDArray[np.intp]
# The vertex reached, the line's number, and metres east and north.
Link = tuple[int, int, float, float]
Links = dict[int, list[Link]]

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
        self._first = first

    def crossings(self, starts: Array, ends: Array) -> tuple[Indices, Indices]:
        """Pairs of a line and a wall whose outline it crosses."""
        ends_xy = np.concatenate([starts.T, ends.T])
        lines, width = _lines(*ends_xy).T, max(len(self._wall), 1)
        rows, found = CELLS_AT_ONCE // width + 1, [np.empty(0, int)]
        for top in range(0, len(lines), rows):
            left = (lines[top : top + rows] @ self._points > 0).ravel()
            found.append((left[1:] != left[:-1]).nonzero()[0] + top * width)
        cell = np.concatenate(found)
        line = cell // width
        side = cell - line * width
        # Those sides straddle the endless line. Keep the ones that the two ends straddle.
        (a, b, c), (x0, y0, x1, y1) = self._sides.take(side, axis=1), ends_xy.take(line, axis=1)
        hit = ((a * x0 + b * y0 + c) * (a * x1 + b * y1 + c) <= 0).nonzero()[0]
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
        self.links: Links = defaultdict(list)  # For each corner.
        self.touched: list[int] = []  # For each line, the walls that it crosses.
        self.outlines = Outlines([])
        self.bounds = [0.0, 0.0, 0.0, 0.0]  # West, south, east and north of the corners.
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
        self.bounds = [*at.min(axis=0).tolist(), *at.max(axis=0).tolist()]
        self.inside += self.outlines.holding(at[known:])

        tail, head = np.concatenate([*self._grazing_both(known)], axis=1)
        crossed = self.outlines.crossings(at[tail], at[head])
        _join(self.links, at, tail, head, len(self.touched))
        self.touched += _marked([0] * len(tail), *crossed)
        self._ends = np.concatenate([self._ends, np.c_[tail, head]])

    def with_points(self, points: Array, solid: NDArray[np.bool_]) -> "FlightGraph":
        """Add places that a route may turn at freely. Lines across `solid` walls are left out."""
        count, at = len(self.corners), np.concatenate([self.corners[:, 0], points])
        seen = np.empty((len(points), len(at)), bool)
        seen[:, :count] = _grazes(self.corners, points[:, None] - at[:count])
        seen[:, count:] = (order := np.arange(len(points))) < order[:, None]
        tail, head = seen.nonzero()
        tail += count
        line, wall = self.outlines.crossings(at.take(tail, axis=0), at.take(head, axis=0))
        direct = wall[
            line == tail.searchsorted(count + 2) - 1
        ].tolist()  # From the goal to the start.
        clear = np.ones(len(tail), bool)
        clear[line[solid[wall]]] = False
        tail, head, kept = tail[clear], head[clear], clear[line].nonzero()[0]
        touched = _marked([0] * len(tail), clear.cumsum()[line[kept]] - 1, wall[kept])
        own: Links = defaultdict(list)
        _join(own, at, tail, head, len(self.touched))
        inside = self.inside + self.outlines.holding(points)
        return FlightGraph(
            at, self.corners, inside, (self.links, own), self.touched + touched, sorted({*direct})
        )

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
        self,
        at: Array,
        corners: Array,
        inside: list[int],
        links: tuple[Links, Links],
        touched: list[int],
        direct: list[int],
    ) -> None:
        self.at, self.inside, self.touched, (self._shared, self._own) = at, inside, touched, links
        self.direct = direct  # The walls that the straight line crosses.
        self.start, self.goal = len(corners), len(corners) + 1
        self._corners, (self._x, self._y) = corners, at.T.tolist()

    def links(self, vertex: int) -> list[Link]:
        return self._shared.get(vertex, []) + self._own[vertex]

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


def _join(links: Links, at: Array, tail: Indices, head: Indices, first: int) -> None:
    rows = zip(
        tail.tolist(),
        head.tolist(),
        *steps_m(at.take(tail, 0), at.take(head, 0)).T.tolist(),
        strict=True,
    )
    for line, (one, other, east_m, north_m) in enumerate(rows, first):
        links[one].append((other, line, east_m, north_m))
        links[other].append((one, line, -east_m, -north_m))


def _lines(x0: Array, y0: Array, x1: Array, y1: Array) -> Array:
    """The rows a, b and c of `a x + b y + c = 0`, for the lines through these points."""
    a, b = y0 - y1, x1 - x0
    return np.array([a, b, -a * x0 - b * y0])


def _marked(sets: list[int], index: Indices, wall: Indices) -> list[int]:
    for each, bit in zip(index.tolist(), wall.tolist(), strict=True):
        sets[each] |= 1 << bit
    return sets


def _grazes(corners: Array, step: Array) -> NDArray[np.bool_]:
    """Whether a line in this direction has the corner's two neighbours on one side."""
    return _cross(step, corners[..., 1, :]) * _cross(step, corners[..., 2, :]) >= 0


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]

"""A road network as arrays: one-way links between junctions, in metres from a local origin."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from tocsin.runtime.geo import Place
from tocsin.runtime.tables import folded

SAMPLE_M = 25.0
_SHORT = {
    "rd": "road",
    "st": "street",
    "dr": "drive",
    "ave": "avenue",
    "ln": "lane",
    "hwy": "highway",
}

type Array = NDArray[np.float64]
type Indexes = NDArray[np.intp]
type Points = NDArray[np.complex128]  # East + i north.


class RoadClass(NamedTuple):
    vehicles_per_h: float  # In one direction, over all its lanes.
    km_h: float


# Assumptions. Few roads in OpenStreetMap state their lanes or their limit.
ROAD_CLASSES = {
    "motorway": RoadClass(4000, 105),
    "trunk": RoadClass(3200, 88),
    "primary": RoadClass(1400, 72),
    "secondary": RoadClass(1200, 56),
    "tertiary": RoadClass(1000, 48),
    "residential": RoadClass(600, 40),
    "unclassified": RoadClass(600, 40),
    "road": RoadClass(600, 40),
    "living_street": RoadClass(300, 20),
    "service": RoadClass(300, 20),
}


def car_access(tags: Mapping[str, Any]) -> str | None:
    """What the narrowest of OpenStreetMap's access tags says."""
    keys = ("motorcar", "motor_vehicle", "vehicle", "access")
    return next((str(tags[key]) for key in keys if key in tags), None)


def plain_name(name: str) -> str:
    """The same for `Main St.` and `MAIN STREET`."""
    return " ".join(_SHORT.get(word, word) for word in re.findall(r"\w+", folded(name)))


class Link(NamedTuple):
    """One direction of a road, as a file gives it."""

    tail: Hashable
    head: Hashable
    shape: Sequence[Place]
    road_class: str
    name: str


@dataclass(frozen=True)
class Roads:
    origin: Place
    junctions_m: Points
    tail: Indexes
    head: Indexes
    shapes_m: list[Points]
    travel_s: Array  # With nobody else on the road.
    vehicles_per_s: Array
    names: list[str]

    @classmethod
    def of(cls, links: Sequence[Link], classes: Mapping[str, RoadClass] = ROAD_CLASSES) -> Self:
        origin = links[len(links) // 2].shape[0]
        shapes_m = [np.array([complex(*origin.offset_to(p)) for p in link.shape]) for link in links]
        junctions: dict[Hashable, complex] = {}
        for link, shape_m in zip(links, shapes_m, strict=True):
            junctions |= {link.tail: shape_m[0], link.head: shape_m[-1]}
        number = {key: i for i, key in enumerate(junctions)}
        tail, head = np.array([(number[link.tail], number[link.head]) for link in links]).T
        per_h, km_h = np.array([classes[link.road_class] for link in links], float).T
        length_m = np.array([max(np.abs(np.diff(shape_m)).sum(), 1.0) for shape_m in shapes_m])
        names, junctions_m = [link.name for link in links], np.array(list(junctions.values()))
        return cls(
            origin, junctions_m, tail, head, shapes_m, length_m / km_h * 3.6, per_h / 3600, names
        )

    def cut(self, links: Indexes, piece_m: float) -> Self:
        """With these links in equal pieces. A road's two directions share the new junctions."""
        rows, junctions_m, number = [], self.junctions_m.tolist(), dict[complex, int]()
        chosen = set(links.tolist())
        for link, shape_m in enumerate(self.shapes_m):
            pieces = _in_pieces(shape_m, piece_m) if link in chosen else [shape_m]
            ends = [self.tail[link]]
            for at_m in (piece[0] for piece in pieces[1:]):
                ends.append(number.setdefault(complex(np.round(at_m, 2)), len(junctions_m)))
                junctions_m += [at_m] * (ends[-1] == len(junctions_m))
            for tail, head, piece in zip(ends, [*ends[1:], self.head[link]], pieces, strict=True):
                rows.append((link, tail, head, piece))
        whole, tails, heads = np.array([row[:3] for row in rows], np.intp).T
        return replace(
            self,
            junctions_m=np.array(junctions_m),
            tail=tails,
            head=heads,
            shapes_m=[row[3] for row in rows],
            travel_s=(self.travel_s / np.bincount(whole))[whole],
            vehicles_per_s=self.vehicles_per_s[whole],
            names=[self.names[link] for link in whole],
        )

    def metres(self, places: Sequence[Place]) -> Points:
        return np.array([complex(*self.origin.offset_to(place)) for place in places], complex)

    def place(self, point_m: complex) -> Place:
        return self.origin.moved(float(point_m.real), float(point_m.imag))

    @cached_property
    def samples(self) -> tuple[Points, Indexes]:
        """Points along every link, 25 m apart at most, and the link that each is on."""
        along = []
        for shape_m in self.shapes_m:
            covered_m = np.cumsum([0, *np.abs(np.diff(shape_m))])
            steps_m = np.linspace(0, covered_m[-1], int(covered_m[-1] / SAMPLE_M) + 2)
            along.append(np.interp(steps_m, covered_m, shape_m))
        return np.concatenate(along), np.repeat(np.arange(len(along)), list(map(len, along)))

    @cached_property
    def named(self) -> dict[str, list[int]]:
        """The links by plain name. One that joins two roads has both names."""
        plain = {full: set(map(plain_name, full.split(" / "))) - {""} for full in set(self.names)}
        links: dict[str, list[int]] = {}
        for link, full in enumerate(self.names):
            for name in plain[full]:
                links.setdefault(name, []).append(link)
        return links

    def quickest(self, cost: Array, ends: Sequence[int], inward: bool = True) -> Tree:
        """The cheapest ways to any of `ends` or, if not `inward`, from them. Infinite is closed."""
        near, far = (self.head, self.tail) if inward else (self.tail, self.head)
        count = len(self.junctions_m)
        usable = np.flatnonzero(np.isfinite(cost))
        usable = usable[np.argsort(cost[usable], kind="stable")]
        # Of parallel links only the cheapest goes in: a sparse matrix would add them up.
        pairs, first = np.unique(near[usable] * count + far[usable], return_index=True)
        links = usable[first]
        graph = csr_array((cost[links], (near[links], far[links])), shape=(count, count))
        total, previous, end = dijkstra(
            graph, indices=ends, min_only=True, return_predecessors=True
        )
        reached = np.flatnonzero(previous >= 0)
        link = np.full(count, -1)
        link[reached] = links[
            np.searchsorted(pairs, previous[reached].astype(np.intp) * count + reached)
        ]
        return Tree(total, link.tolist(), previous.tolist(), end)


class Tree(NamedTuple):
    cost: Array  # By junction; infinite where there is no way.
    link: list[int]
    onward: list[int]
    end: Indexes

    def links_from(self, junction: int) -> tuple[int, ...]:
        """From a junction to its end. For an outward tree, that is against the traffic."""
        links = []
        while self.link[junction] >= 0:
            links.append(self.link[junction])
            junction = self.onward[junction]
        return tuple(links)


def _in_pieces(shape_m: Points, piece_m: float) -> list[Points]:
    covered_m = np.cumsum([0, *np.abs(np.diff(shape_m))])
    cuts_m = np.linspace(0, covered_m[-1], int(covered_m[-1] / piece_m) + 2)
    marks_m = ([a, *covered_m[(a < covered_m) & (covered_m < b)], b] for a, b in pairwise(cuts_m))
    return [np.interp(each, covered_m, shape_m) for each in marks_m]


def nearest(among_m: Points, points_m: Points) -> tuple[Array, Indexes]:
    """For each point, the distance to the nearest of `among_m`, and which that is."""
    distance_m, which = KDTree(plane(among_m)).query(plane(points_m))
    return distance_m, which


def plane(points_m: Points) -> Array:
    return np.column_stack([points_m.real, points_m.imag])

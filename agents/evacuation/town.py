"""The problem to solve: who must leave, to where, on which roads, and until when each is safe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tocsin.agents.evacuation.roads import Array, Indexes, Roads, nearest
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place

DRIVE_MAX_M = 1000.0  # A home further than this from every road has no way to one.
DETOUR_MAX_M = 100.0  # Maps hold scraps of road that join nothing; a home may skip one this far.
EXIT_MAX_M = 2000.0
SHIFT_MAX_M = 200.0  # Along a road, to the junction from which a home starts.
VEHICLES_MAX = 500_000
GOLDEN = (math.sqrt(5) - 1) / 2


class Origin(NamedTuple):
    name: str
    place: Place
    vehicles: int = 1  # One for each household.
    language: str = ""


class Destination(NamedTuple):
    """An exit or, with a capacity, a shelter."""

    name: str
    place: Place
    capacity: int | None = None  # In vehicles.
    languages: frozenset[str] = frozenset()


class Route(NamedTuple):
    origin: int
    destination: int
    links: tuple[int, ...]
    vehicles: int


@dataclass(frozen=True)
class Town:
    roads: Roads
    origins: Sequence[Origin]
    destinations: Sequence[Destination]
    origin_at: Indexes  # Junctions; -1 for a home with no road.
    destination_at: Indexes
    unsafe_s: Array  # By link: when it must be empty. Zero if it is closed.
    caution: Array  # By link: how much worse than its travel time a road counts.
    departures: tuple[Sequence[float], Sequence[float]] = (
        (0.0, 0.0),
        (0.0, 1.0),
    )  # Seconds, share.

    @classmethod
    def of(
        cls, roads: Roads, origins: Sequence[Origin], destinations: Sequence[Destination]
    ) -> Self:
        """Long roads may be cut at the homes, so look links up in the town's own `roads`."""
        if sum(origin.vehicles for origin in origins) > VEHICLES_MAX:
            raise InputError(f"over {VEHICLES_MAX:,} households; plan the town in parts")
        roads = _cut_near(roads, [o.place for o in origins] + [d.place for d in destinations])
        count = len(roads.junctions_m)
        graph = csr_array((roads.travel_s, (roads.tail, roads.head)), shape=(count, count))
        parts = connected_components(graph, connection="strong")[1]
        # An exit is often one-way, so it need only be reachable from the town, not lead back.
        core = int(np.flatnonzero(parts == np.bincount(parts).argmax())[0])
        from_town = np.isfinite(roads.quickest(roads.travel_s, [core], inward=False).cost)
        away_m, destination_at = _snap(roads, [d.place for d in destinations], from_town)
        for destination, distance_m in zip(destinations, away_m, strict=True):
            if distance_m > EXIT_MAX_M:
                raise InputError(
                    f"the exit '{destination.name}' is {distance_m / 1000:.1f} km from any road; "
                    "check its lat and lon"
                )
        leads_out = np.isfinite(roads.quickest(roads.travel_s, destination_at.tolist()).cost)
        away_m, origin_at = _snap(roads, [origin.place for origin in origins], leads_out)
        origin_at[away_m > DRIVE_MAX_M] = -1
        links = len(roads.tail)
        return cls(
            roads,
            origins,
            destinations,
            origin_at,
            destination_at,
            np.full(links, np.inf),
            np.ones(links),
        )

    def threatened(self, unsafe_s: Array, caution: Array | float = 1.0) -> Self:
        """With more roads closed or doubted. What was known before still holds."""
        unsafe_s = np.maximum(np.minimum(self.unsafe_s, unsafe_s), 0.0)
        return replace(self, unsafe_s=unsafe_s, caution=np.maximum(self.caution, caution))

    @property
    def cost_s(self) -> Array:
        return np.where(self.unsafe_s > 0, self.roads.travel_s * self.caution, np.inf)

    @property
    def vehicles(self) -> Indexes:
        return np.array([origin.vehicles for origin in self.origins], np.intp)

    @property
    def room(self) -> Indexes:
        """For each destination."""
        everyone = int(self.vehicles.sum())
        return np.array(
            [
                min(everyone, everyone if d.capacity is None else d.capacity)
                for d in self.destinations
            ]
        )

    def departure_s(self, vehicle: Indexes) -> Array:
        """Any run of vehicle numbers covers the curve evenly, so every street leaves alike."""
        seconds, shares = self.departures
        return np.asarray(np.interp((vehicle + 0.5) * GOLDEN % 1, shares, seconds))


def _cut_near(roads: Roads, places: Sequence[Place]) -> Roads:
    """A rural road may run for miles between junctions, and the fire may cross it anywhere."""
    samples_m, link_of = roads.samples
    sample = nearest(samples_m, roads.metres(places))[1]
    ends = np.sort([roads.tail, roads.head], axis=0)
    link = link_of[sample]
    its_ends = ends[:, link]
    to_ends_m = roads.junctions_m[its_ends] - samples_m[sample]
    far = np.abs(to_ends_m).min(axis=0) > SHIFT_MAX_M
    road = ends[0] * len(roads.junctions_m) + ends[1]  # The same in both directions.
    long = np.flatnonzero(np.isin(road, road[link[far]]))
    return roads.cut(long, SHIFT_MAX_M) if len(long) else roads


def _snap(roads: Roads, places: Sequence[Place], preferred: np.ndarray) -> tuple[Array, Indexes]:
    """The junction for each place, by way of the nearest point on any road."""
    points_m, (samples_m, link) = roads.metres(places), roads.samples
    ends = np.stack([roads.tail[link], roads.head[link]])
    junction = np.choose(np.abs(roads.junctions_m[ends] - samples_m).argmin(axis=0), ends)
    any_m, any_sample = nearest(samples_m, points_m)
    good = np.flatnonzero(preferred[junction])
    good_m, good_sample = nearest(samples_m[good], points_m)
    close = good_m <= any_m + DETOUR_MAX_M
    return np.where(close, good_m, any_m), junction[np.where(close, good[good_sample], any_sample)]

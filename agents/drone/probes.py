"""Which roads are worth a drone's look: what is at stake on each, and where trouble turns up."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from tocsin.agents.evacuation.roads import Array, Indexes, Points
from tocsin.agents.evacuation.town import Town
from tocsin.agents.evacuation.zones import NOWHERE, ZONES

NEAR_FIRE_M = 800.0
MAIN_ROAD_PER_S = 900 / 3600
KINDS = 4  # Main road or street, near a known fire or not.
PRIOR_KM = 20.0  # As if one find had been made in so much of each kind.
EXPLORATION = 0.1
STALE_S = 1200.0  # So long after a look, a road is worth most of a look again.
CANDIDATES = 60
STOPS_MAX = 8
STOP_M = 300.0  # What a turn costs, as distance.
WORTH_MIN = 0.05  # Of all that is at stake. For less, a battery is better saved.


class Record(msgspec.Struct):
    """By kind of road, over every flight so far."""

    looked_km: list[float] = msgspec.field(default_factory=lambda: [0.0] * KINDS)
    finds: list[int] = msgspec.field(default_factory=lambda: [0] * KINDS)

    def finds_per_km(self) -> Array:
        """An upper confidence bound, so that a kind of road seldom looked at gets its turn."""
        km = np.array(self.looked_km) + PRIOR_KM
        doubt = np.sqrt(EXPLORATION * math.log(km.sum()) / km / PRIOR_KM)
        return np.asarray((np.array(self.finds) + 1) / km + doubt)


def stakes_s(town: Town, zones: Indexes, exits: bytes, cost_s: Array) -> Array:
    """By link, the driving that would be wasted if its users found it blocked.

    With no `exits`, everybody is taken to drive to the nearest.
    """
    roads, ends = town.roads, town.destination_at.tolist()
    homes = np.flatnonzero(zones >= 0)
    goals = np.frombuffer(exits or bytes([NOWHERE]) * ZONES, np.uint8)[zones[homes]]
    head, stakes = roads.head.tolist(), np.zeros(len(roads.tail))
    for goal in np.unique(goals).tolist():
        tree, own = roads.quickest(cost_s, ends[goal : goal + 1] or ends), homes[goals == goal]
        cars = np.bincount(town.origin_at[own], town.vehicles[own], len(tree.cost))
        driven_s = np.zeros(len(cars))
        for junction in np.argsort(-tree.cost).tolist():  # From the leaves to the exit.
            if cars[junction] and (link := tree.link[junction]) >= 0:
                so_far_s = driven_s[junction] + cars[junction] * roads.travel_s[link]
                stakes[link] += so_far_s
                cars[head[link]] += cars[junction]
                driven_s[head[link]] += so_far_s
    return stakes


class Prober:
    def __init__(self, town: Town, sight_m: float, record: Record) -> None:
        roads = town.roads
        self.record = record
        self._sight_m = sight_m
        self._middles_m = np.array([shape_m[len(shape_m) // 2] for shape_m in roads.shapes_m])
        self._km = np.array([np.abs(np.diff(shape_m)).sum() for shape_m in roads.shapes_m]) / 1000
        self._main = roads.vehicles_per_s >= MAIN_ROAD_PER_S
        self._kind = self._main.astype(np.intp)
        self._looked_s = np.full(len(self._km), -np.inf)

    def note_fires(self, fires_m: Points) -> None:
        away_m = np.abs(self._middles_m[:, None] - fires_m).min(axis=1, initial=np.inf)
        self._kind = self._main + 2 * (away_m <= NEAR_FIRE_M)

    def flown(self, from_m: complex, to_m: complex, now_s: float, own: bool) -> None:
        """Another drone's track saves a look, but only what this one finds can be counted."""
        seen = _away_m(self._middles_m, from_m, np.array([to_m]))[0] <= self._sight_m
        if own:
            anew = seen & (self._looked_s < now_s - STALE_S)
            km = np.bincount(self._kind[anew], self._km[anew], KINDS)
            self.record.looked_km = (self.record.looked_km + km).tolist()
        self._looked_s[seen] = now_s

    def found(self, at_m: complex) -> None:
        self.record.finds[self._kind[np.abs(self._middles_m - at_m).argmin()]] += 1

    def tour(
        self, stakes: Array, from_m: complex, now_s: float, share: Sequence[int] = (0, 1)
    ) -> list[complex]:
        """Each stop shows the most worth for each metre. `share` is (this drone, of how many)."""
        full = stakes * self._km * self.record.finds_per_km()[self._kind]
        full *= _sector(self._middles_m, full, *share)
        worth = full * -np.expm1((self._looked_s - now_s) / STALE_S)
        links = np.flatnonzero(worth)
        points_m, worth, stops, gained = self._middles_m[links], worth[links], list[complex](), 0.0
        while len(stops) < STOPS_MAX and worth.any():
            ends_m = points_m[np.argsort(-worth)[:CANDIDATES]]
            shown = _away_m(points_m, from_m, ends_m) <= self._sight_m
            best = int((shown @ worth / (np.abs(ends_m - from_m) + STOP_M)).argmax())
            gained += float(worth[shown[best]].sum())
            worth[shown[best]], from_m = 0, complex(ends_m[best])
            stops.append(from_m)
        return stops if gained > WORTH_MIN * full.sum() else []


def _away_m(points_m: Points, from_m: complex, ends_m: Points) -> Array:
    """From each straight leg, in rows, to each point."""
    legs_m, offsets_m = (ends_m - from_m)[:, None], points_m - from_m
    along = (offsets_m * legs_m.conj()).real / np.maximum(np.abs(legs_m) ** 2, 1e-9)
    return np.asarray(np.abs(offsets_m - np.clip(along, 0, 1) * legs_m))


def _sector(points_m: Points, worth: Array, number: int, count: int) -> np.ndarray:
    """One of `count` slices of equal worth, so that drones share a town without a word."""
    if count == 1 or not worth.any():
        return np.ones(len(worth), bool)
    order = np.argsort(np.angle(points_m - np.average(points_m, weights=worth)))
    slices = np.empty(len(worth), np.intp)
    slices[order] = np.minimum(count * np.cumsum(worth[order]) / worth.sum(), count - 1)
    return np.asarray(slices == number)

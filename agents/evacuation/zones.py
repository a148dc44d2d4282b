"""A plan as one destination for each zone of homes: coarse, but it fits a radio frame."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2

from tocsin.agents.evacuation.roads import Array, Indexes, Tree, plane
from tocsin.agents.evacuation.town import Route, Town

ZONES = 40
CHOICES_PER_ZONE = 5
NOWHERE = 255
URGENT_S = 1800.0  # A home that the fire reaches this soon counts double.
LATE_S = 4 * 3600.0  # What it costs to send a vehicle onto a road that will have burnt.
LANGUAGE_S = 600.0  # What it costs to shelter a household where nobody speaks its language.
OVERFLOW_S = 600.0


def zones_of(town: Town) -> Indexes:
    """For each origin, or -1. It depends on the homes alone, so all nodes draw the same zones."""
    zones = np.full(len(town.origins), -1)
    homes = np.flatnonzero((town.origin_at >= 0) & (town.vehicles > 0))
    if len(homes):
        points = plane(town.roads.junctions_m[town.origin_at[homes]]).round()
        distinct = np.unique(points, axis=0)
        seeds = distinct[np.unique(np.linspace(0, len(distinct) - 1, ZONES).astype(int))]
        with warnings.catch_warnings(action="ignore"):  # An empty zone does no harm.
            zones[homes] = np.unique(
                kmeans2(points, seeds, minit="matrix")[1], return_inverse=True
            )[1]
    return zones


class Choice(NamedTuple):
    """The homes of one zone, all bound for one destination."""

    destination: int
    homes: Indexes
    tree: Tree

    def routes(self, town: Town) -> list[Route]:
        paths = map(self.tree.links_from, town.origin_at[self.homes].tolist())
        return [
            Route(home, self.destination, path, town.origins[home].vehicles)
            for home, path in zip(self.homes.tolist(), paths, strict=True)
        ]


def choices_of(town: Town, zones: Indexes) -> tuple[list[Choice], Indexes]:
    """One for each zone and nearby destination; and each choice's zone."""
    trees = [town.roads.quickest(town.cost_s, [at]) for at in town.destination_at.tolist()]
    choices, zone_of = [], []
    for zone in range(zones.max() + 1):
        inside = np.flatnonzero(zones == zone)
        cost_s = np.array([tree.cost[town.origin_at[inside]] for tree in trees])
        reached = np.isfinite(cost_s).sum(axis=1)
        ranked = np.lexsort((np.nan_to_num(cost_s, posinf=0).sum(axis=1), -reached))
        for d in (d for d in ranked[:CHOICES_PER_ZONE].tolist() if reached[d] == reached.max() > 0):
            choices.append(Choice(d, inside[np.isfinite(cost_s[d])], trees[d]))
            zone_of.append(zone)
    return choices, np.array(zone_of, np.intp)


def energy_of(town: Town, choices: list[Choice]) -> Array:
    """Vehicle-seconds: each choice's own on the diagonal, and off it what two cost together."""
    roads, vehicles = town.roads, town.vehicles
    own, load = _driven(town, choices)
    sheltered = np.zeros((len(choices), len(town.destinations)))
    for choice, (destination, homes, _) in enumerate(choices):
        sheltered[choice, destination] = vehicles[homes].sum()
        if spoken := town.destinations[destination].languages:
            unheard = [town.origins[home].language not in {"", *spoken} for home in homes]
            own[choice] += LANGUAGE_S * vehicles[homes][unheard].sum()
    # A queue of n vehicles waits n² / 2 headways.
    shared = (load * town.caution / roads.vehicles_per_s / 2) @ load.T
    # The fuller a shelter, the dearer. What overflows all the same is sent on afterwards.
    per_place = [
        0 if d.capacity is None else OVERFLOW_S / 2 / max(d.capacity, 1) for d in town.destinations
    ]
    return np.asarray(np.diag(own) + shared + (sheltered * per_place) @ sheltered.T)


def _driven(town: Town, choices: list[Choice]) -> tuple[Array, Array]:
    """For each choice: what its trips cost on empty roads, and its vehicles on each link."""
    roads, at_home = town.roads, town.vehicles
    leaving = np.zeros((len(choices), len(roads.junctions_m)))
    for row, each in zip(leaving, choices, strict=True):
        np.add.at(row, town.origin_at[each.homes], at_home[each.homes])
    onward = np.full((len(town.destinations), len(roads.junctions_m)), -1)
    for destination, tree in {each.destination: each.tree for each in choices}.items():
        onward[destination] = tree.link

    # A trip is all of a choice's vehicles at one junction. All trips take each step together.
    choice, start = leaving.nonzero()
    vehicles, cost_s = leaving[choice, start], town.cost_s
    goal = np.array([each.destination for each in choices], np.intp)[choice]
    link = onward[goal, start]
    urgency = 1 + URGENT_S / np.maximum(town.unsafe_s[link], URGENT_S)
    spent_s, clock_s, late = np.zeros(len(link)), np.zeros(len(link)), np.zeros(len(link), bool)
    load, trips = np.zeros((len(choices), len(roads.tail))), np.arange(len(link))
    while len(trips := trips[link >= 0]):
        link = link[link >= 0]
        np.add.at(load, (choice[trips], link), vehicles[trips])
        spent_s[trips] += cost_s[link]
        clock_s[trips] += roads.travel_s[link]
        late[trips] |= clock_s[trips] > town.unsafe_s[link]
        link = onward[goal[trips], roads.head[link]]
    own = np.zeros(len(choices))
    np.add.at(own, choice, vehicles * (urgency * spent_s + LATE_S * late))
    return own, load


class ZonePlanner:
    """Weighs plans on the roads as they are now. A plan is each zone's destination, as a byte."""

    def __init__(self, town: Town, zones: Indexes) -> None:
        self.choices, self._zone = choices_of(town, zones)
        self._count = int(zones.max()) + 1
        self._destination = np.array([choice.destination for choice in self.choices], np.intp)
        self._energy = energy_of(town, self.choices)

    def chosen(self, plan: bytes) -> Indexes | None:
        """Its choices, or None if it sends a zone where that zone can no longer go."""
        if len(plan) != self._count:
            return None
        chosen = np.flatnonzero(np.frombuffer(plan, np.uint8)[self._zone] == self._destination)
        return chosen if len(chosen) == len(np.unique(self._zone)) else None

    def cost(self, plan: bytes) -> float:
        chosen = self.chosen(plan)
        return np.inf if chosen is None else float(self._energy[np.ix_(chosen, chosen)].sum())

    def improve(self, plan: bytes = b"") -> bytes:
        """Move one zone at a time while that helps. From `plan`, so that few are sent elsewhere."""
        taken = np.zeros(len(self.choices))
        if len(plan) == self._count:
            taken[np.frombuffer(plan, np.uint8)[self._zone] == self._destination] = 1
        moved = True
        while moved:
            before = taken.copy()
            for zone in np.unique(self._zone):
                options = np.flatnonzero(self._zone == zone)
                taken[options] = 0
                added = np.diag(self._energy)[options] + 2 * self._energy[options] @ taken
                taken[options[np.argmin(added - 1e-6 * before[options])]] = 1
            moved = not np.array_equal(before, taken)
        improved = np.full(self._count, NOWHERE, np.uint8)
        improved[self._zone[taken == 1]] = self._destination[taken == 1]
        return improved.tobytes()

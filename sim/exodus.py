"""The town leaves: drivers follow the plan that the mesh made, and meet the true fire."""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.ndimage import minimum_filter

from tocsin.agents.evacuation.agent import PlannerSettings, load_town
from tocsin.agents.evacuation.queues import ARRIVED, STRANDED, Queues
from tocsin.agents.evacuation.roads import Array, Indexes, Tree
from tocsin.agents.evacuation.tables import read_departures
from tocsin.agents.evacuation.threats import links_at
from tocsin.agents.evacuation.town import Town
from tocsin.agents.warning.wording import ENGLISH, Wording
from tocsin.runtime.messages.public import Evacuation
from tocsin.sim.coordinators import Coordinators
from tocsin.sim.people import HORIZON_S, PeopleSettings, warned_s
from tocsin.sim.world import World

PLAIN_DEPARTURES = ([0.0, 1800.0], [0.0, 1.0])
NOTICE_S = 600.0  # Nobody needs telling when the fire is this close to their street.
LOOK_S = 60.0

_NONE = frozenset[int]()

type Plans = Sequence[tuple[float, Evacuation]]


@dataclass(frozen=True)
class Exodus:
    """Arrays are by household; times are from the start of the scenario."""

    town: Town
    groups: list[str]
    group_of: Indexes
    order_s: float
    warned_s: Array
    left_s: Array
    out_s: Array  # Infinite if it never got out.
    caught: np.ndarray
    traffic: list[tuple[float, dict[int, int], dict[int, int]]]  # Cars by link, and those waiting.

    @property
    def mean_to_safety_s(self) -> float:
        """From the order. Anyone who did not get out counts as four hours."""
        return float(np.clip(self.out_s - self.order_s, 0, HORIZON_S).mean())

    def summary(self) -> dict[str, Any]:
        def median_min(times_s: Array) -> float | None:
            after_s = float(np.median(times_s)) - self.order_s if len(times_s) else math.inf
            return round(after_s / 60, 1) if after_s < math.inf else None

        groups = [
            {
                "name": name,
                "households": int((own := self.group_of == number).sum()),
                "warned_min": median_min(self.warned_s[own]),
                "left_min": median_min(self.left_s[own]),
                "out_min": median_min(self.out_s[own]),
                "caught": int(self.caught[own].sum()),
            }
            for number, name in enumerate(self.groups)
        ]
        return {
            "households": len(self.out_s),
            "out": int(np.isfinite(self.out_s).sum()),
            "caught": int(self.caught.sum()),
            "mean_to_safety_min": round(self.mean_to_safety_s / 60, 1),
            "groups": groups,
        }


def planner_settings(people: PeopleSettings) -> PlannerSettings:
    assert people.roads and people.origins and people.exits, "`with_streets` fills them in"
    return PlannerSettings(people.roads, people.origins, people.exits)


def evacuate(
    world: World, people: PeopleSettings, order_s: float, plans: Plans, seed: int
) -> Exodus:
    """With no `plans`, everyone drives to the nearest exit. It ends with the scenario."""
    town, zones, _ = load_town(planner_settings(people))
    curve = (
        read_departures(people.departures, people.curve) if people.departures else PLAIN_DEPARTURES
    )
    town, home = replace(town, departures=curve), np.repeat(np.arange(len(zones)), town.vehicles)
    random, shares = np.random.default_rng(abs(seed)), np.array([g.share for g in people.groups])
    group_of = random.choice(len(shares), len(home), p=shares / shares.sum())

    burns_s, start_at = roads_burn_s(world, town), town.origin_at[home]
    street_s = np.full(len(town.roads.junctions_m), np.inf)
    np.minimum.at(street_s, town.roads.tail, burns_s)
    slowness = np.array([group.slowness for group in people.groups])[group_of]
    delay_s = slowness * town.departure_s(np.arange(len(home)))
    heard_s = _heard_s(people, town, group_of, delay_s, random)
    told_s = np.minimum(order_s + heard_s, street_s[start_at] - NOTICE_S)
    left_s = told_s + delay_s
    left_s[start_at < 0] = np.inf

    drivers = _Drivers(town, zones[home], burns_s, roads_blocked(world, town), plans)
    queues = Queues(town.roads, burns_s, drivers, len(home))
    queues.now_s, end_s = min(left_s.min(), order_s), world.scenario.duration_s
    leaving, traffic = np.argsort(-left_s).tolist(), list[Any]()
    while queues.now_s < end_s and (leaving or not queues.idle):
        while leaving and left_s[leaving[-1]] <= queues.now_s:
            queues.start(leaving[-1], int(start_at[leaving.pop()]))
        queues.step()
        if not traffic or queues.now_s >= traffic[-1][0] + LOOK_S:
            cars = {link: len(cars) for link, cars in queues.on_link.items()}
            traffic.append((queues.now_s, cars, queues.waiting()))
    traffic.append((queues.now_s, {}, {}))
    names = [group.name for group in people.groups]
    return Exodus(
        town, names, group_of, order_s, told_s, left_s, queues.out_s, queues.caught, traffic
    )


def _heard_s(
    people: PeopleSettings,
    town: Town,
    group_of: Indexes,
    delay_s: Array,
    random: np.random.Generator,
) -> Array:
    languages = Wording().languages if people.translated else [ENGLISH]
    coordinators = None
    if people.coordinated:
        leading_out = np.isin(town.roads.head, town.destination_at)
        coordinators = Coordinators(
            np.array([group.language for group in people.groups])[group_of],
            sorted({channel for group in people.groups for channel in group.channels}),
            3600 * float(town.roads.vehicles_per_s[leading_out].sum()),
        )
        for drill in random.spawn(people.drills):
            warned_s(people, group_of, languages, delay_s, drill, coordinators)
    return warned_s(people, group_of, languages, delay_s, random, coordinators)


def roads_burn_s(world: World, town: Town) -> Array:
    """Roads do not burn, so what counts is fire in the next cell."""
    landscape, (samples_m, link) = world.landscape, town.roads.samples
    beside_s = minimum_filter(world.arrival_s, size=3)
    cells = [landscape.cell(*landscape.origin.offset_to(town.roads.place(at))) for at in samples_m]
    burns_s = np.full(len(town.roads.tail), np.inf)
    np.minimum.at(burns_s, link, [beside_s[cell] if cell else np.inf for cell in cells])
    return burns_s


def roads_blocked(world: World, town: Town) -> dict[int, tuple[float, frozenset[int]]]:
    """By link: from when it is blocked, and all the links that the same thing blocks."""
    blocked, origin = dict[int, tuple[float, frozenset[int]]](), world.landscape.origin
    for blockage in sorted(world.scenario.blockages, key=lambda blockage: -blockage.at_s):
        place = origin.moved(*blockage.place.metres_from(origin))
        links = links_at(town.roads, place, f"blockages: the one at hour {blockage.at_h:g}")
        blocked |= dict.fromkeys(links, (blockage.at_s, frozenset(links)))
    return blocked


class _Drivers:
    """They hear each plan at once, and turn round at a fire or a blockage.

    One who has met fire knows where all of it is. Each blockage must be met by itself.
    """

    def __init__(
        self,
        town: Town,
        zone_of: Indexes,
        burns_s: Array,
        blocked: Mapping[int, tuple[float, frozenset[int]]],
        plans: Plans,
    ) -> None:
        self._town, self._zone_of, self._plans = town, zone_of.tolist(), plans
        self._burns_s, self._blocked = burns_s, blocked
        self._met: dict[int, frozenset[int]] = {}
        self._plan_times_s = [time_s for time_s, _ in plans]
        self._exits = set(town.destination_at.tolist())
        self._turned_s: dict[int, float] = {}
        self._tree = cache(self._grow)

    def __call__(self, vehicle: int, junction: int, now_s: float) -> int:
        if junction in self._exits:
            return ARRIVED
        plan = bisect(self._plan_times_s, now_s) - 1
        while True:
            turned_s, met = self._turned_s.get(vehicle, -math.inf), self._met.get(vehicle, _NONE)
            following = plan >= 0 and turned_s < 0 and not met
            goal = self._plans[plan][1].exits[self._zone_of[vehicle]] if following else -1
            link = self._tree(plan, goal, turned_s, met).link[junction]
            if link in self._blocked and self._blocked[link][0] <= now_s:
                self._met[vehicle] = met | self._blocked[link][1]
                continue
            if link >= 0 and self._burns_s[link] > now_s:
                return link
            if (seen_s := (now_s // LOOK_S + 1) * LOOK_S) == turned_s:
                return STRANDED
            self._turned_s[vehicle] = seen_s

    def _grow(self, plan: int, goal: int, known_s: float, met: frozenset[int]) -> Tree:
        town = self._town
        cost_s = np.array(self._plans[plan][1].cost_s) if plan >= 0 else town.roads.travel_s
        ends = town.destination_at.tolist()
        open_s = np.where(self._burns_s > known_s, cost_s, np.inf)
        open_s[list(met)] = np.inf
        return town.roads.quickest(open_s, ends[goal : goal + 1] if 0 <= goal < len(ends) else ends)

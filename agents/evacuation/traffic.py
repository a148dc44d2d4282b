"""The traffic model that every plan is judged in: one first-in, first-out queue for each link."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tocsin.agents.evacuation.roads import Array, Indexes
from tocsin.agents.evacuation.town import Route, Town


@dataclass(frozen=True)
class Traffic:
    route: Indexes  # These three are by vehicle.
    out_s: Array
    late_on: Indexes  # The first link that it was still on when that became unsafe, or -1.
    load: Indexes  # These two are by link.
    delay_s: Array  # Summed over its vehicles.

    @property
    def safe(self) -> np.ndarray:
        return self.late_on < 0

    @property
    def clearance_s(self) -> float:
        return float(self.out_s[self.safe].max(initial=0.0))

    @property
    def mean_s(self) -> float:
        return float(self.out_s[self.safe].mean()) if self.safe.any() else 0.0

    @property
    def merit(self) -> tuple[int, float]:
        """Lower is better: more people safe, and then out sooner."""
        return -int(self.safe.sum()), self.clearance_s + self.mean_s


def drive(town: Town, routes: Sequence[Route]) -> Traffic:
    """Queues take no room, so a full road does not block the one behind it."""
    counts = [route.vehicles for route in routes]
    route_of = np.repeat(np.arange(len(routes)), counts)
    # Numbered by home, so that a household leaves at the same time under every plan.
    homes = np.array([route.origin for route in routes], np.intp)[route_of]
    order = np.argsort(homes, kind="stable")
    number = np.empty(len(order), np.intp)
    number[order] = np.arange(len(order)) - np.searchsorted(homes[order], homes[order])
    out_s = town.departure_s(number + (np.cumsum(town.vehicles) - town.vehicles)[homes]).tolist()

    roads = town.roads
    travel_s, headway_s = roads.travel_s.tolist(), (1 / roads.vehicles_per_s).tolist()
    unsafe_s, free_s, delay_s = town.unsafe_s.tolist(), [0.0] * len(travel_s), [0.0] * len(travel_s)
    ahead = [iter(routes[route].links) for route in route_of.tolist()]
    late_on = [-1] * len(ahead)
    moving = sorted(zip(out_s, range(len(ahead)), strict=True))
    while moving:
        now_s, vehicle = moving[0]
        link = next(ahead[vehicle], None)
        if link is None:
            out_s[vehicle] = heapq.heappop(moving)[0]
            continue
        now_s += travel_s[link]
        if now_s < free_s[link]:
            delay_s[link] += free_s[link] - now_s
            now_s = free_s[link]
        free_s[link] = now_s + headway_s[link]
        if now_s > unsafe_s[link] and late_on[vehicle] < 0:
            late_on[vehicle] = link
        heapq.heapreplace(moving, (now_s, vehicle))

    load = np.zeros(len(travel_s), np.intp)
    for route in routes:
        load[list(route.links)] += route.vehicles
    return Traffic(route_of, np.array(out_s), np.array(late_on, np.intp), load, np.array(delay_s))

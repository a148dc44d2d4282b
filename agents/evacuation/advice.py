"""What a plan means for those who work the roads: the ways in, and the junctions to manage."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tocsin.agents.evacuation.plan import Plan

JUNCTIONS_MAX = 5
JUNCTION_SPACING_M = 300.0
GREEN_MIN = 0.1  # Nobody is held for ever.
TARGETS_MAX = 5
TARGET_SPACING_M = 1000.0


class Inbound(NamedTuple):
    target: str
    links: tuple[int, ...]
    travel_s: float


class GreenSplit(NamedTuple):
    junction: int
    delay_s: float  # Summed over vehicles, on the links that meet there.
    shares: dict[int, float]  # Of the green time, by approaching link.


def inbound_routes(plan: Plan) -> list[Inbound]:
    """From any exit to the largest trapped groups and the middle of town, clear of the queues."""
    town, roads = plan.town, plan.town.roads
    queue_s = plan.traffic.delay_s / np.maximum(plan.traffic.load, 1)
    cost_s = town.cost_s * (1 + (plan.traffic.load > 0)) + queue_s
    entries = town.destination_at.tolist()
    # They must be able to come back, so a road must last twice as long as it takes to get there.
    there_s = roads.quickest(cost_s, entries, inward=False).cost[roads.head]
    tree = roads.quickest(
        np.where(2 * there_s < town.unsafe_s, cost_s, np.inf), entries, inward=False
    )
    reachable = np.flatnonzero(np.isfinite(tree.cost))
    needs: Counter[int] = Counter()
    for group in plan.trapped:
        needs[group.origin] += group.vehicles
    points_m = roads.metres([origin.place for origin in town.origins])
    targets = [("the middle of town", np.average(points_m, weights=town.vehicles + 1e-9))]
    for origin, _ in needs.most_common():
        apart = all(abs(points_m[origin] - other) > TARGET_SPACING_M for _, other in targets[1:])
        if apart and len(targets) < TARGETS_MAX:
            targets.append((f"those trapped near {_road_at(plan, origin)}", points_m[origin]))

    routes = []
    for name, point_m in targets:
        # As close as the open roads go.
        links = tree.links_from(
            int(reachable[np.abs(roads.junctions_m[reachable] - point_m).argmin()])
        )
        if links:
            routes.append(Inbound(name, links[::-1], float(roads.travel_s[list(links)].sum())))
    return routes


def _road_at(plan: Plan, origin: int) -> str:
    roads, home = plan.town.roads, plan.town.origins[origin]
    beside = np.flatnonzero(roads.tail == plan.town.origin_at[origin]).tolist()
    return next((roads.names[link] for link in beside if roads.names[link]), home.name)


def green_splits(plan: Plan) -> list[GreenSplit]:
    """Where streams merge and wait longest, green time in proportion to the time each needs."""
    roads, load, delay_s = plan.town.roads, plan.traffic.load, plan.traffic.delay_s
    count = len(roads.junctions_m)
    merging = np.bincount(roads.head, load > 0, count) >= 2
    waited_s = (
        np.bincount(roads.head, delay_s, count) + np.bincount(roads.tail, delay_s, count)
    ) * merging
    splits: list[GreenSplit] = []
    for junction in np.argsort(-waited_s).tolist():
        if not waited_s[junction] or len(splits) == JUNCTIONS_MAX:
            break
        others_m = roads.junctions_m[[split.junction for split in splits]]
        if (np.abs(others_m - roads.junctions_m[junction]) > JUNCTION_SPACING_M).all():
            approaches = np.flatnonzero((roads.head == junction) & (load > 0))
            need = load[approaches] / roads.vehicles_per_s[approaches]
            shares = GREEN_MIN + (1 - GREEN_MIN * len(need)) * need / need.sum()
            by_link = dict(zip(approaches.tolist(), shares.tolist(), strict=True))
            splits.append(GreenSplit(junction, float(waited_s[junction]), by_link))
    return splits

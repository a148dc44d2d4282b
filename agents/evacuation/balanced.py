"""The load-aware planner: the quickest horizon that the roads allow, then the least driving."""

from collections import defaultdict

import numpy as np

from tocsin.agents.evacuation.flows import FlowNetwork
from tocsin.agents.evacuation.nearest import route_the_rest
from tocsin.agents.evacuation.roads import Indexes
from tocsin.agents.evacuation.town import Route, Town
from tocsin.agents.evacuation.traffic import drive

CONVOY_MAX = 10  # A large origin is split this finely, so that its roads all fill from the start.
REPAIRS_MAX = 6


def balanced(town: Town) -> list[Route]:
    network = FlowNetwork(town)
    routes = _solve(town, network)
    if not ((town.unsafe_s > 0) & np.isfinite(town.unsafe_s)).any():
        return routes
    # A flow knows no queues, and a queue can hold cars on a road until the fire comes. So drive
    # the plan, allow each such road only what got through in time, and plan again.
    best = traffic = drive(town, routes)
    for _ in range(REPAIRS_MAX):
        if traffic.safe.all():
            break
        links, late = np.unique(traffic.late_on[~traffic.safe], return_counts=True)
        network.link_limit[links] = np.minimum(
            network.link_limit[links], traffic.load[links] - late
        )
        repaired = _solve(town, network)
        traffic = drive(town, repaired)
        if traffic.merit < best.merit:
            routes, best = repaired, traffic
    return routes


def _solve(town: Town, network: FlowNetwork) -> list[Route]:
    if not (vehicles := network.most_within()):
        return route_the_rest(town, [])
    # While people are still leaving home, a road has that long to carry them anyway.
    horizon_s = max(network.soonest_s(vehicles)[1], _busy_s(town))
    return route_the_rest(town, _routes(town, network, network.cheapest(horizon_s, vehicles)))


def _busy_s(town: Town) -> float:
    """How long it would take for everyone to leave at the curve's steepest rate."""
    seconds, shares = map(np.diff, town.departures)
    return float((seconds[shares > 0] / shares[shares > 0]).min())


def _routes(town: Town, network: FlowNetwork, flow: Indexes) -> list[Route]:
    """Cut a flow into routes. At each fork, take the arc that has most of its share left."""
    links, first_exit = len(town.roads.tail), len(flow) - len(town.destinations)
    total, left, head = flow.tolist(), flow.tolist(), network.head.tolist()
    leaving = defaultdict(list)
    for arc in np.flatnonzero(flow).tolist():
        leaving[network.tail[arc]].append(arc)
    # Near ones first, in the order that they will reach the forks.
    to_exit_s = town.roads.quickest(town.cost_s, town.destination_at.tolist()).cost
    order = np.argsort(to_exit_s[town.origin_at[network.homes]], kind="stable")

    counts: dict[tuple[int, int, tuple[int, ...]], int] = defaultdict(int)
    for place in order.tolist():
        while left[links + place]:
            path = [links + place]
            while path[-1] < first_exit:
                forks = leaving[head[path[-1]]]
                path.append(
                    forks[0]
                    if len(forks) == 1
                    else max(forks, key=lambda arc: left[arc] / total[arc])
                )
            convoy = min(CONVOY_MAX, *(left[arc] for arc in path))
            for arc in path:
                left[arc] -= convoy
            counts[int(network.homes[place]), path[-1] - first_exit, tuple(path[1:-1])] += convoy
    return [Route(*route, vehicles) for route, vehicles in counts.items()]

"""The baseline: everyone takes the quickest way to the nearest exit that has room."""

from collections.abc import Iterable, Sequence

import numpy as np

from tocsin.agents.evacuation.town import Route, Town


def nearest_exit(town: Town) -> list[Route]:
    return route_the_rest(town, [])


def route_the_rest(town: Town, routes: Sequence[Route]) -> list[Route]:
    """Complete a plan. Vehicles beyond a shelter's room, and those with no route, go as above."""
    waiting, room, kept = town.vehicles * (town.origin_at >= 0), town.room, []

    def admit(wishes: Iterable[Route]) -> None:
        for wish in wishes:
            if count := int(min(wish.vehicles, waiting[wish.origin], room[wish.destination])):
                kept.append(wish._replace(vehicles=count))
                waiting[wish.origin] -= count
                room[wish.destination] -= count

    admit(routes)
    while waiting.any() and room.any():
        open_at = {int(town.destination_at[d]): int(d) for d in np.flatnonzero(room)[::-1]}
        tree = town.roads.quickest(town.cost_s, list(open_at))
        waiting *= np.isfinite(tree.cost[town.origin_at])
        homes = np.flatnonzero(waiting)
        homes = homes[np.argsort(tree.cost[town.origin_at[homes]], kind="stable")]
        pairs = zip(homes.tolist(), town.origin_at[homes].tolist(), strict=True)
        admit(Route(o, open_at[tree.end[at]], tree.links_from(at), waiting[o]) for o, at in pairs)
    return kept

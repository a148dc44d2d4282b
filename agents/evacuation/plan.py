"""Plan an evacuation, and judge it beside the nearest exit and the best that any plan could do."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tocsin.agents.evacuation.balanced import balanced
from tocsin.agents.evacuation.flows import FlowNetwork
from tocsin.agents.evacuation.nearest import nearest_exit
from tocsin.agents.evacuation.qubo import annealed
from tocsin.agents.evacuation.town import Route, Town
from tocsin.agents.evacuation.traffic import Traffic, drive

type Solver = Callable[[Town], list[Route]]
SOLVERS: dict[str, Solver] = {"balanced": balanced, "qubo": annealed, "nearest": nearest_exit}


class Trapped(NamedTuple):
    origin: int
    vehicles: int
    reason: str


@dataclass(frozen=True)
class Plan:
    town: Town
    solver: str
    routes: list[Route]  # Also for those whom the fire would catch: it is their best chance.
    traffic: Traffic
    trapped: list[Trapped]
    nearest: Traffic
    lower_bound_s: float
    plan_s: float

    def summary(self) -> dict[str, Any]:
        traffic, town = self.traffic, self.town
        bound_for = np.array([route.destination for route in self.routes], np.intp)[traffic.route]
        arrivals = np.bincount(bound_for[traffic.safe], minlength=len(town.destinations)).tolist()
        return {
            "solver": self.solver,
            "vehicles": int(town.vehicles.sum()),
            "evacuated": int(traffic.safe.sum()),
            "trapped": sum(group.vehicles for group in self.trapped),
            "clearance_min": round(traffic.clearance_s / 60, 1),
            "mean_min": round(traffic.mean_s / 60, 1),
            "nearest_exit_min": round(self.nearest.clearance_s / 60, 1),
            "nearest_exit_mean_min": round(self.nearest.mean_s / 60, 1),
            "nearest_exit_evacuated": int(self.nearest.safe.sum()),
            "lower_bound_min": np.floor(self.lower_bound_s / 6).item() / 10,
            "plan_s": round(self.plan_s, 3),
            "exits": [
                {"name": d.name, "vehicles": n}
                for d, n in zip(town.destinations, arrivals, strict=True)
            ],
        }


def plan_evacuation(town: Town, solver: str | None = None) -> Plan:
    """By default the balanced plan, unless going to the nearest exit does as well."""
    began_s = time.process_time()
    routes = SOLVERS[solver or "balanced"](town)
    plan_s = time.process_time() - began_s
    traffic, plain = drive(town, routes), nearest_exit(town)
    nearest = traffic if routes == plain else drive(town, plain)
    if solver is None and nearest.merit <= traffic.merit:
        solver, routes, traffic = "nearest", plain, nearest

    evacuated = int(traffic.safe.sum())
    bound_s = FlowNetwork(town).soonest_s(evacuated)[0] if evacuated else 0.0
    leaving_s = np.sort(town.departure_s(np.arange(town.vehicles.sum())))[:evacuated]
    bound_s = max(bound_s, leaving_s.max(initial=0.0))
    trapped = _trapped(town, routes, traffic)
    return Plan(town, solver or "balanced", routes, traffic, trapped, nearest, bound_s, plan_s)


def _trapped(town: Town, routes: list[Route], traffic: Traffic) -> list[Trapped]:
    homes = np.array([route.origin for route in routes], np.intp)[traffic.route]
    routed, late = (
        np.bincount(h, minlength=len(town.origins)) for h in (homes, homes[~traffic.safe])
    )
    exits = town.destination_at.tolist()
    ever, now = (
        np.isfinite(town.roads.quickest(c, exits).cost) for c in (town.roads.travel_s, town.cost_s)
    )

    def why(junction: int) -> str:
        if junction < 0:
            return "no road nearby"
        if now[junction]:
            return "no shelter within reach has room"
        return "every way out is closed" if ever[junction] else "no road leads to an exit"

    left = town.vehicles - routed
    return [
        *(Trapped(o, int(left[o]), why(town.origin_at[o])) for o in np.flatnonzero(left).tolist()),
        *(
            Trapped(o, int(late[o]), "the fire reaches their route first")
            for o in np.flatnonzero(late).tolist()
        ),
    ]

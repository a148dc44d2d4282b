"""Flights in three dimensions and time, around restrictions and predictions of them."""

from tocsin.agents.drone.routing.aircraft import Aircraft, Wind
from tocsin.agents.drone.routing.airspace import Airspace, Margins
from tocsin.agents.drone.routing.check import Violation, check_route
from tocsin.agents.drone.routing.mission import Fence, Item, fence_for, mission_items
from tocsin.agents.drone.routing.planner import plan_route
from tocsin.agents.drone.routing.risks import Risk
from tocsin.agents.drone.routing.route import Flight, NoRouteError, Route, Waypoint
from tocsin.agents.drone.routing.terrain import Terrain, read_terrain

__all__ = [
    "Aircraft",
    "Airspace",
    "Fence",
    "Flight",
    "Item",
    "Margins",
    "NoRouteError",
    "Risk",
    "Route",
    "Terrain",
    "Violation",
    "Waypoint",
    "Wind",
    "check_route",
    "fence_for",
    "mission_items",
    "plan_route",
    "read_terrain",
]

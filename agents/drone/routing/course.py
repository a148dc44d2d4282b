"""Search among the walls met so far, and learn more of them until the answer meets none."""

from itertools import pairwise

import numpy as np

from tocsin.agents.drone.routing.conditions import Conditions, bits
from tocsin.agents.drone.routing.graph import FlightGraph, Graph
from tocsin.agents.drone.routing.legs import climb, degrees, first_waypoint, fly, place_at
from tocsin.agents.drone.routing.risks import RiskField
from tocsin.agents.drone.routing.route import Waypoint
from tocsin.agents.drone.routing.search import ARRIVED, Search, State, shares_inside
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.shapes import Array

CORNERS_KEPT = 400  # A larger graph is not carried over to the next flight.
STATIONS_MAX = 8


def forget_distant_walls(given: Conditions) -> None:
    """Before a flight: a graph is worth keeping only if it is small and near."""
    graph, (start, goal) = given.airspace.graph, (given.flight.start, given.flight.goal)
    west, south, east, north = graph.bounds
    gap_deg = max(
        west - max(start.lon, goal.lon),
        south - max(start.lat, goal.lat),
        min(start.lon, goal.lon) - east,
        min(start.lat, goal.lat) - north,
    )
    if graph.walls and (len(graph.corners) > CORNERS_KEPT or gap_deg > 0.1):
        given.airspace.graph = Graph()


def find_course(given: Conditions, with_risks: bool = True) -> list[Waypoint] | None:
    """The best route among all walls, or None."""
    flight, graph = given.flight, given.airspace.graph
    ends = degrees(flight.start, flight.goal)
    risks = RiskField(flight.risks, flight.risk_radius_m) if flight.risks and with_risks else None
    dodges = [risks.corners(*ends)] if risks else []
    graph.learn(_unknown_walls_on(given, ends))
    while True:
        given.catch_up()
        levels_m = given.levels_m()
        solid = given.solid(levels_m)
        points = np.concatenate([ends, *_stations(given, ends, levels_m, solid), *dodges])
        joined = graph.with_points(points, solid)
        given.crossed = [given.walls[bit] for bit in sorted(bits(joined.direct))]
        if joined.inside[joined.goal] & solid:
            return None
        if not (states := Search(given, joined, levels_m, risks).run()):
            return None
        turns = joined.at[[state.vertex for state in states[:-1]]]
        if not (unknown := _unknown_walls_on(given, turns)):
            return _waypoints(given, joined, states)
        graph.learn(unknown)


def walls_on(given: Conditions, points: Array) -> list[Wall]:
    """Those that matter to the flight and stand on the line through these points."""
    return given.airspace.met(points, given.matters)


def _unknown_walls_on(given: Conditions, points: Array) -> list[Wall]:
    known = given.airspace.graph.walls
    if len(known) == given.airspace.wall_count:
        return []
    return given.airspace.met(points, lambda wall: wall not in known and given.matters(wall))


def _stations(given: Conditions, ends: Array, levels_m: list[float], solid: int) -> list[Array]:
    """Places on the straight line, between walls, at which to change level or to wait."""
    if len(levels_m) == 1 and not given.timed:
        return []
    (crossed,) = given.airspace.graph.outlines.crossings(ends[:1], ends[1:])
    passable = given.between(min(levels_m), max(levels_m)) & ~solid
    shapes = [given.walls[bit].shape for bit in bits(passable & crossed)]
    if len(shapes) < 2:
        return []
    edges = sorted(edge for shape in shapes for span in shares_inside(ends, shape) for edge in span)
    shares = np.array([(a + b) / 2 for a, b in pairwise(edges)][:STATIONS_MAX])
    return [ends[0] + shares[:, None] * (ends[1] - ends[0])]


def _waypoints(given: Conditions, graph: FlightGraph, states: list[State]) -> list[Waypoint]:
    flight, last = given.flight, states[-1]
    delay_s = last.time_s - last.airborne_s - flight.depart_s
    waypoints = [first_waypoint(given)._replace(wait_s=delay_s if delay_s > 1e-3 else 0.0)]
    for before, state in pairwise(states):
        if wait_s := state.hover_s + (flight.stay_s if state.vertex == ARRIVED else 0.0):
            waypoints[-1] = waypoints[-1]._replace(wait_s=waypoints[-1].wait_s + wait_s)
        if state.height_m != before.height_m:
            waypoints.append(climb(given, waypoints[-1], state.height_m))
        elif state.vertex not in (before.vertex, ARRIVED):
            to = flight.goal if state.vertex == graph.goal else place_at(*graph.at[state.vertex])
            waypoints += fly(given, waypoints[-1], to) if to != waypoints[-1].place else []
    return waypoints

"""Plan a flight: out of any zone, to the goal, and with enough battery to get home."""

import math
from dataclasses import replace

from tocsin.agents.drone.routing.aircraft import Aircraft
from tocsin.agents.drone.routing.airspace import Airspace
from tocsin.agents.drone.routing.check import check_route
from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.course import find_course, forget_distant_walls
from tocsin.agents.drone.routing.escape import AHEAD_S, walls_over, way_out
from tocsin.agents.drone.routing.explain import explained
from tocsin.agents.drone.routing.refusal import no_route
from tocsin.agents.drone.routing.route import Flight, NoRouteError, Route
from tocsin.runtime.blas import one_blas_thread

DISTANCE_MAX_M = 500_000.0


@one_blas_thread()
def plan_route(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> Route:
    """The quickest route that the checker accepts. Raises `NoRouteError` if there is none."""
    _refuse_the_impossible(airspace, aircraft, flight)
    try:
        return _round_trip(airspace, aircraft, flight)
    except NoRouteError:
        if not flight.risks:
            raise
    # A prediction is only a cost: it must never be why there is no route.
    return _round_trip(airspace, aircraft, replace(flight, risks=()))


def _round_trip(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> Route:
    route = _checked(airspace, aircraft, flight)
    if flight.home is None or (flight.land and flight.home == flight.goal):
        return route
    back = replace(
        onward(flight, route, aircraft), goal=flight.home, land=True, stay_s=0.0, risks=()
    )
    try:
        return replace(route, way_home=_checked(airspace, aircraft, back))
    except NoRouteError as error:
        why = str(error).replace("No route:", "No way home from the goal:")
        raise NoRouteError(why, error.blocking, _escape_of(route)) from None


def _checked(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> Route:
    route = _one_way(airspace, aircraft, flight)
    if found := check_route(route, airspace, aircraft, wind=flight.wind, battery=flight.battery):
        blocking = [each.zone_id for each in found if each.zone_id]
        why = f"No route: the checker refused the best one, which {found[0].what}."
        raise NoRouteError(why, blocking, _escape_of(route))
    return route


def _one_way(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> Route:
    given = Conditions(airspace, aircraft, flight)
    forget_distant_walls(given)
    if waypoints := find_course(given):
        return explained(given, waypoints)
    # Perhaps it is inside a zone, or cannot be out of one by the time that starts.
    if not (holding := walls_over(given, AHEAD_S)) or not (escape := way_out(given, holding)):
        raise _refusal(given)
    given = Conditions(airspace, aircraft, onward(flight, escape, aircraft))
    if not (waypoints := find_course(given)):
        error = _refusal(given)
        raise NoRouteError(str(error), error.blocking, escape if flight.height_m > 0 else None)
    rest = explained(given, waypoints)
    joint = escape.waypoints[-1]._replace(wait_s=waypoints[0].wait_s)
    return Route(
        (*escape.waypoints[:-1], joint, *waypoints[1:]),
        escape.explanation + rest.explanation,
        rest.avoided,
        escape.leaving,
        dodged=rest.dodged,
    )


def _refusal(given: Conditions) -> NoRouteError:
    endless = Conditions(given.airspace, given.aircraft, given.flight)
    endless.airtime_s = math.inf
    return no_route(given, find_course(endless, with_risks=False))


def onward(flight: Flight, flown: Route, aircraft: Aircraft) -> Flight:
    last = flown.waypoints[-1]
    battery = flight.battery - flown.airborne_s / (60 * aircraft.endurance_min)
    return replace(
        flight, start=last.place, height_m=last.height_m, depart_s=flown.end_s, battery=battery
    )


def _escape_of(route: Route) -> Route | None:
    first, legs = route.waypoints[0], [each for each in route.waypoints if each.escaping]
    if not legs or first.height_m <= 0:
        return None
    return Route((first, *legs), route.explanation[:1], leaving=route.leaving)


def _refuse_the_impossible(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> None:
    if flight.wind.speed_m_s >= aircraft.speed_m_s:
        raise NoRouteError("No route: the wind is as fast as the aircraft.")
    for name, place in (("start", flight.start), ("goal", flight.goal), ("home", flight.home)):
        if place and flight.start.distance_m(place) > DISTANCE_MAX_M:
            raise NoRouteError(f"No route: the {name} is over {DISTANCE_MAX_M / 1000:.0f} km away.")
        if place and airspace.terrain and math.isnan(airspace.terrain.under_m(place)):
            raise NoRouteError(f"No route: the terrain raster does not cover the {name}.")

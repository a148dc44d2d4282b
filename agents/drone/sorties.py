"""A flight past several stops and home again, and what is left of it at any moment. No I/O."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from tocsin.agents.drone.routing import (
    Aircraft,
    Airspace,
    Flight,
    NoRouteError,
    Route,
    Waypoint,
    plan_route,
)
from tocsin.agents.drone.routing.planner import onward
from tocsin.runtime.geo import Place

STANDOFF_M = 220.0
PROGRESS_STEP_S = 1.0
PROGRESS_AHEAD_S = 90.0


@dataclass(frozen=True)
class Sortie:
    route: Route  # It ends on the ground.
    stops: tuple[tuple[Place, float], ...] = ()  # Those that it reaches, and when.

    def progress_s(self, place: Place, height_m: float, since_s: float) -> float:
        """The moment of the plan that best fits where the aircraft is. It never goes back."""
        steps = int(min(PROGRESS_AHEAD_S, max(self.route.end_s - since_s, 0)) / PROGRESS_STEP_S)

        def away_m(time_s: float) -> float:
            planned = self.route.at(time_s)
            return round(math.hypot(planned.place.distance_m(place), planned.height_m - height_m))

        return min((since_s + step * PROGRESS_STEP_S for step in range(steps + 1)), key=away_m)

    def stops_after(self, time_s: float) -> list[Place]:
        return [place for place, at_s in self.stops if at_s > time_s]


def plan_sortie(
    airspace: Airspace, aircraft: Aircraft, flight: Flight, stops: Sequence[Place]
) -> Sortie:
    """From `flight.start` to its goal, which is home, past all the stops that can be reached.

    On the ground it raises `NoRouteError` if none can. In the air there is always an answer.
    """
    legs, reached, refusals = list[Route](), list[tuple[Place, float]](), list[NoRouteError]()
    out = replace(flight, land=False, home=flight.goal)
    for stop in stops:
        for goal in _viewpoints(stop, out.start):
            try:
                legs.append(plan_route(airspace, aircraft, replace(out, goal=goal)))
            except NoRouteError as error:
                refusals.append(error)
                continue
            reached.append((stop, legs[-1].end_s))
            out = onward(out, legs[-1], aircraft)
            break
    if legs and legs[-1].way_home:
        named = [_named(f"To stop {number}", leg) for number, leg in enumerate(legs, start=1)]
        return Sortie(joined([*named, _named("Home", legs[-1].way_home)]), tuple(reached))
    if flight.height_m <= 0:
        raise refusals[0] if refusals else NoRouteError("No route: there is nowhere to go.")
    return Sortie(_way_down(airspace, aircraft, flight))


def joined(routes: Sequence[Route]) -> Route:
    """Each begins where the one before it ends."""
    waypoints = list(routes[0].waypoints)
    for route in routes[1:]:
        last = waypoints.pop()
        waypoints += [last._replace(wait_s=last.wait_s + route.waypoints[0].wait_s)]
        waypoints += route.waypoints[1:]
    sentences, avoided, leaving, dodged = (
        tuple(dict.fromkeys(each for route in routes for each in getattr(route, field)))
        for field in ("explanation", "avoided", "leaving", "dodged")
    )
    return Route(tuple(waypoints), sentences, avoided, leaving, None, dodged)


def _named(name: str, leg: Route) -> Route:
    return replace(leg, explanation=(f"{name}: {' '.join(leg.explanation)}",))


def _viewpoints(stop: Place, start: Place) -> Iterator[Place]:
    """The place itself may be in flames or smoke; then somewhere near it, this side first."""
    yield stop
    towards = cmath.phase(complex(*stop.offset_to(start)))
    for turn in (0, math.pi / 2, -math.pi / 2):
        offset_m = cmath.rect(STANDOFF_M, towards + turn)
        yield stop.moved(offset_m.real, offset_m.imag)


def _way_down(airspace: Airspace, aircraft: Aircraft, flight: Flight) -> Route:
    """Home; failing that, home on half the reserve; failing that, out of any zone and down."""
    for reserve in (aircraft.reserve, aircraft.reserve / 2):
        try:
            return plan_route(airspace, msgspec.structs.replace(aircraft, reserve=reserve), flight)
        except NoRouteError as error:
            why, way_out = str(error), error.way_out
    here = way_out or Route((Waypoint(flight.start, flight.height_m, flight.depart_s),))
    last = here.waypoints[-1]
    ground = Waypoint(last.place, 0.0, here.end_s + last.height_m / aircraft.climb_m_s)
    return joined([here, Route((last, ground), (f"{why} It lands where it can.",))])

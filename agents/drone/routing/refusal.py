"""Why there is no route, and which zones are the cause."""

import math
from collections.abc import Sequence

import shapely

from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.course import walls_on
from tocsin.agents.drone.routing.explain import names
from tocsin.agents.drone.routing.legs import degrees, first_waypoint, fly
from tocsin.agents.drone.routing.route import NoRouteError, Route, Waypoint
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.schedule import DAY_S, merged, nearest_second


def no_route(given: Conditions, unlimited: list[Waypoint] | None) -> NoRouteError:
    """`unlimited` is the route that an endless battery would allow."""
    flight = given.flight
    direct = walls_on(given, degrees(flight.start, flight.goal))
    if unlimited:
        needs_min, has_min = Route(tuple(unlimited)).airborne_s / 60, given.airtime_s / 60
        why = f"it takes {needs_min:.1f} min, and the battery has {has_min:.1f} above its reserve"
        return _error(why + (f"; it must get past {names(direct)}" if direct else ""), direct)
    for end, place, low_m in (
        ("start", flight.start, flight.height_m),
        ("goal", flight.goal, 0.0 if flight.land else given.cruise_m),
    ):
        here = [
            wall
            for wall in walls_on(given, degrees(place))
            if wall.spans(low_m, max(low_m, given.lowest_m))
        ]
        if here := [wall for wall in here if given.closures(wall)[-1][1] == math.inf]:
            why = f"the {end} is inside {names(here)} or the margin around it"
            return _error(why + _reopening(here, flight.depart_s), here)
    if ring := _enclosing(given):
        return _error(
            f"every way is closed by {names(ring)}{_reopening(ring, flight.depart_s)}", ring
        )
    if given.airspace.terrain and not fly(given, first_waypoint(given), flight.goal):
        return _error("the terrain raster has gaps on the way; fill them", direct)
    walls = direct or given.walls
    return _error(f"no way past {names(walls)} is open in time", walls)


def _error(why: str, walls: Sequence[Wall]) -> NoRouteError:
    return NoRouteError(f"No route: {why}.", [wall.zone.id for wall in walls])


def _enclosing(given: Conditions) -> list[Wall]:
    """The walls that form a ring between the start and the goal."""
    walls = [wall for wall in given.walls if given.matters(wall)]
    start, goal = map(shapely.Point, degrees(given.flight.start, given.flight.goal))
    union = shapely.union_all([wall.shape for wall in walls])
    for part in shapely.get_parts(union):
        for hole in map(shapely.Polygon, part.interiors):
            if hole.contains(start) != hole.contains(goal):
                return [wall for wall in walls if shapely.dwithin(wall.shape, hole.exterior, 1e-9)]
    return []


def _reopening(walls: list[Wall], from_s: float) -> str:
    week_s = from_s + 7 * DAY_S
    spans = merged(span for wall in walls for span in wall.zone.active(from_s, week_s))
    return f", until {nearest_second(spans[0][1])}" if spans and spans[0][1] < week_s else ""

"""Why a route is as it is, or why there is none, in plain words."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import shapely

from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.course import walls_on
from tocsin.agents.drone.routing.legs import climb, degrees, first_waypoint, fly
from tocsin.agents.drone.routing.risks import RiskField
from tocsin.agents.drone.routing.route import NoRouteError, Route, Waypoint
from tocsin.agents.drone.routing.search import shares_inside
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.schedule import DAY_S, Span, iso_time, merged
from tocsin.agents.drone.zones.shapes import Array

NAMED_MAX = 6


def explained(given: Conditions, waypoints: list[Waypoint]) -> Route:
    flight, route = given.flight, Route(tuple(waypoints))
    barred = _direct_barred(given)
    closing = [wall for wall, spans in barred.items() if any(a <= 0 <= b for a, b in spans)]
    extra_m = route.length_m - flight.start.distance_m(flight.goal)
    said = [
        f"The direct route is closed by {_names(closing)}."
        if closing
        else "The direct route is clear."
    ]
    if extra_m >= 1:
        said.append(f"The detour adds {_distance(extra_m)}.")
    levels_m = {a.height_m for a, b in pairwise(waypoints) if a.place != b.place} - {given.cruise_m}
    for level_m in sorted(levels_m):
        side = "over" if level_m > given.cruise_m else "under"
        said.append(f"It flies at {level_m:.0f} m to pass {side} a zone.")
    for waypoint in waypoints:
        if waypoint.wait_s >= 1 and not (flight.stay_s and waypoint.place == flight.goal):
            how = "hovers" if waypoint.height_m else "waits on the ground"
            until = iso_time(waypoint.time_s + waypoint.wait_s)
            said.append(f"It {how} until {until}, for a zone to end.")
    if closing:
        said.append(_counterfactual(merged(span for spans in barred.values() for span in spans)))
    if flight.risks:
        said += _anticipation(given, waypoints, detoured=extra_m >= 1 and not closing)
    return Route(
        route.waypoints, tuple(said), tuple(dict.fromkeys(wall.zone.id for wall in closing))
    )


def no_route(given: Conditions, unlimited: list[Waypoint] | None) -> NoRouteError:
    """`unlimited` is the route that an endless battery would allow."""
    flight = given.flight
    direct = walls_on(given, degrees(flight.start, flight.goal))
    if unlimited:
        needs_min, has_min = Route(tuple(unlimited)).airborne_s / 60, given.airtime_s / 60
        why = f"it takes {needs_min:.1f} min, and the battery has {has_min:.1f} above its reserve"
        return _error(why + (f"; it must get past {_names(direct)}" if direct else ""), direct)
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
            why = f"the {end} is inside {_names(here)} or the margin around it"
            return _error(why + _reopening(here, flight.depart_s), here)
    if ring := _enclosing(given):
        return _error(
            f"every way is closed by {_names(ring)}{_reopening(ring, flight.depart_s)}", ring
        )
    if given.airspace.terrain and not fly(given, first_waypoint(given), flight.goal):
        return _error("the terrain raster has gaps on the way; fill them", direct)
    walls = direct or given.walls
    return _error(f"no way past {_names(walls)} is open in time", walls)


def _error(why: str, walls: Sequence[Wall]) -> NoRouteError:
    return NoRouteError(f"No route: {why}.", [wall.zone.id for wall in walls])


def _direct_barred(given: Conditions) -> dict[Wall, list[Span]]:
    """For each wall on the direct route, the delays within a day at which it closes it."""
    flight, pad_s = given.flight, given.airspace.margins.time_s
    ends, barred = degrees(flight.start, flight.goal), {}
    _, crossed = given.airspace.graph.outlines.crossings(ends[:1], ends[1:])
    walls = [given.walls[bit] for bit in sorted(set(crossed.tolist()))]
    if not any(
        wall.zone.permanent and wall.spans(given.cruise_m, given.cruise_m) for wall in walls
    ):
        walls = given.airspace.near(ends, given.airspace.margins.side_m)
    takes_s = given.pace(*flight.start.offset_to(flight.goal))
    from_s = flight.depart_s + abs(given.cruise_m - flight.height_m) / given.aircraft.climb_m_s
    for wall in walls:
        if not wall.spans(given.cruise_m, given.cruise_m):
            continue
        if wall.zone.permanent:
            if wall in given.airspace.graph.walls:
                barred[wall] = [(-math.inf, math.inf)]
            continue
        barred[wall] = [
            (start_s - pad_s - from_s - leave * takes_s, end_s + pad_s - from_s - enter * takes_s)
            for enter, leave in (shares_inside(ends, wall.shape) if takes_s else [(0.0, 1.0)])
            for start_s, end_s in wall.zone.active(flight.depart_s - pad_s, from_s + 2 * DAY_S)
        ]
    return barred


def _counterfactual(barred: list[Span]) -> str:
    delay_s = next(end_s for start_s, end_s in barred if start_s <= 0 <= end_s)
    if delay_s > DAY_S:
        return "Leaving later, within a day, would not clear it."
    return f"Leave {_duration(delay_s)} later and the direct route is clear."


def _anticipation(given: Conditions, waypoints: list[Waypoint], detoured: bool) -> Iterator[str]:
    flight, field = given.flight, RiskField(given.flight.risks)
    aloft = climb(given, first_waypoint(given), given.cruise_m)
    direct = _met(field, [aloft, *fly(given, aloft, flight.goal)])
    chosen = _met(field, waypoints)
    here, there = (f"{-math.expm1(-each.sum()):.0%}" for each in (chosen, direct))
    yield f"The chance of a new restriction in the way is {here}; on the direct route, {there}."
    if (spared := direct - chosen).max() > 0.001:
        worst = flight.risks[int(spared.argmax())]
        yield f"It keeps away from a {worst.probability:.0%} chance of one. {worst.reason}".strip()
        if detoured and worst.end_s - flight.depart_s < 3600:
            later = _duration(worst.end_s - flight.depart_s)
            yield f"Leave {later} later and that prediction has lapsed."
        elif detoured:
            yield "Without the predictions it would fly direct."


def _met(field: RiskField, waypoints: list[Waypoint]) -> Array:
    met = np.zeros(len(field))
    for here, there in pairwise(waypoints):
        ends, leave_s = degrees(here.place, there.place), here.time_s + here.wait_s
        met += field.met(ends[0], ends[1:], leave_s, np.array([there.time_s - leave_s]))[0]
    return met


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
    return f", until {iso_time(spans[0][1])}" if spans and spans[0][1] < week_s else ""


def _names(walls: Iterable[Wall]) -> str:
    labels = list(dict.fromkeys(wall.zone.label for wall in walls))
    more = f" and {len(labels) - NAMED_MAX} more" if len(labels) > NAMED_MAX else ""
    return ", ".join(labels[:NAMED_MAX]) + more


def _distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:.1f} km"


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    if minutes < 120:
        return f"{minutes} minute{'s' * (minutes != 1)}"
    return f"{minutes // 60} h {minutes % 60} min"

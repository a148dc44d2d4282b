"""A second opinion on a route. It uses the published outlines, and none of the planner's."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from tocsin.agents.drone.routing.aircraft import Aircraft, Wind
from tocsin.agents.drone.routing.airspace import Airspace
from tocsin.agents.drone.routing.legs import degrees
from tocsin.agents.drone.routing.route import Route, Waypoint, between
from tocsin.agents.drone.routing.terrain import Terrain
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.schedule import nearest_second
from tocsin.agents.drone.zones.shapes import metres_per_degree, track

ROUNDING = 1e-3  # Of a metre or a second.
SPEED_TOLERANCE = 1.03  # The scale of a long leg changes along it.

type Leg = tuple[Waypoint, Waypoint]


class Violation(NamedTuple):
    time_s: float
    what: str
    zone_id: str | None = None


def check_route(
    route: Route,
    airspace: Airspace,
    aircraft: Aircraft | None = None,
    *,
    wind: Wind | None = None,
    battery: float | None = None,
) -> list[Violation]:
    """All that is wrong with a route, earliest first. In flight, pass `route.after(now_s)`.

    The aircraft's limits are checked if it is given, and its reserve if the battery is too.
    """
    found = list(_intrusions(route, airspace))
    if aircraft:
        found += _beyond_limits(route, aircraft, wind or Wind(), airspace.terrain)
    if aircraft and battery is not None:
        needed_s = route.airborne_s + (route.way_home.airborne_s if route.way_home else 0.0)
        if needed_s > aircraft.airtime_s(battery) + ROUNDING:
            found.append(Violation(route.end_s, "uses the battery's reserve"))
    return sorted(found, key=lambda violation: violation.time_s)


def _legs(route: Route) -> Iterator[Leg]:
    """Every stretch in the air, hovering included."""
    for here, there in pairwise((*route.waypoints, None)):
        assert here
        if here.height_m > 0 and (here.wait_s or len(route.waypoints) == 1):
            hover = here._replace(wait_s=0.0, escaping=False)
            yield hover, hover._replace(time_s=here.time_s + here.wait_s)
        if there:
            yield here, there


def _intrusions(route: Route, airspace: Airspace) -> Iterator[Violation]:
    points = degrees(*(waypoint.place for waypoint in route.waypoints))
    if not (walls := airspace.near(points, airspace.margins.side_m)):
        return
    legs = list(_legs(route))
    ends = degrees(route.waypoints[0].place, *(end.place for leg in legs for end in leg))[1:]
    flown = track(points)
    for wall in walls:
        # Metres are true at the point of the track that is nearest to the zone.
        closest = shapely.shortest_line(flown, wall.zone.outline)
        scale = metres_per_degree(shapely.get_coordinates(closest)[0, 1])
        outline = shapely.transform(wall.zone.outline, scale.__mul__)
        lines = shapely.linestrings(ends.reshape(-1, 2, 2) * scale + [(0, 0), (0, 1e-6)])
        margin_m = max(airspace.margins.side_m - ROUNDING, 0.0)
        for index in np.flatnonzero(shapely.distance(outline, lines) <= margin_m):
            if legs[index][1].escaping and wall.zone.id in route.leaving:
                continue
            if not _may_meet(legs[index], wall, airspace):
                continue
            near = outline.buffer(margin_m) if margin_m else outline
            time_s = _first_inside_s(legs[index], lines[index], near, wall, airspace)
            if time_s is not None:
                what = f"enters {wall.zone.label} or its margin at {nearest_second(time_s)}"
                yield Violation(float(time_s), what, wall.zone.id)
                break


def _may_meet(leg: Leg, wall: Wall, airspace: Airspace) -> bool:
    """By height and time alone, which spares the geometry."""
    pad_s = airspace.margins.time_s + ROUNDING
    level_with = bool(airspace.terrain) or wall.spans(*_heights_m(leg, None))
    return level_with and bool(wall.zone.active(leg[0].time_s - pad_s, leg[1].time_s + pad_s))


def _first_inside_s(
    leg: Leg, line: shapely.LineString, near: shapely.Geometry, wall: Wall, airspace: Airspace
) -> float | None:
    pad_s, times_s = airspace.margins.time_s, []
    for part in shapely.get_parts(line.intersection(near)):
        if part.is_empty:
            continue
        shares = sorted(line.project(shapely.points(part.coords), normalized=True))
        if line.length < ROUNDING:  # A climb or a hover.
            shares = [0.0, 1.0]
        enter, leave = between(*leg, shares[0]), between(*leg, shares[-1])
        low_m, high_m = _heights_m((enter, leave), airspace.terrain)
        if wall.spans(low_m + ROUNDING, high_m - ROUNDING):
            spans = wall.zone.active(enter.time_s - pad_s, leave.time_s + pad_s)
            times_s += [max(start_s - pad_s, enter.time_s) for start_s, _ in spans]
    return min(times_s, default=None)


def _heights_m(leg: Leg, terrain: Terrain | None) -> tuple[float, float]:
    """The least and the greatest height above the ground; NaN over unknown ground."""
    here, there = leg
    if terrain and here.altitude_m is not None and there.altitude_m is not None:
        share, ground_m = terrain.along(here.place, there.place)
        above_m = here.altitude_m + share * (there.altitude_m - here.altitude_m) - ground_m
        return float(above_m.min()), float(above_m.max())
    return min(here.height_m, there.height_m), max(here.height_m, there.height_m)


def _beyond_limits(
    route: Route, aircraft: Aircraft, wind: Wind, terrain: Terrain | None
) -> Iterator[Violation]:
    towards = math.radians(wind.from_deg + 180)
    drift = complex(math.sin(towards), math.cos(towards)) * wind.speed_m_s
    ceiling_m = max(aircraft.height_max_m, route.waypoints[0].height_m) + ROUNDING
    clearance_m = min(aircraft.height_min_m, aircraft.height_max_m / 4) if terrain else 0.0
    if aircraft.height_max_m - aircraft.height_min_m >= 10 or not terrain:
        clearance_m = min(aircraft.height_min_m, aircraft.height_max_m)
    for here, there in pairwise(route.waypoints):
        takes_s = there.time_s - here.time_s - here.wait_s + ROUNDING
        step_m = complex(*here.place.offset_to(there.place))
        low_m, high_m = _heights_m((here, there), terrain)
        rise_m = there.height_m - here.height_m
        if here.altitude_m is not None and there.altitude_m is not None:
            rise_m = there.altitude_m - here.altitude_m
        if math.isnan(low_m):
            yield Violation(here.time_s, "leaves the terrain raster")
        if high_m > ceiling_m and not there.escaping:
            yield Violation(here.time_s, f"climbs to {high_m:.0f} m, above the height limit")
        if abs(step_m) > 1 and low_m < clearance_m - ROUNDING and not there.escaping:
            yield Violation(here.time_s, f"passes only {low_m:.0f} m above the ground")
        if abs(step_m - drift * takes_s) > aircraft.speed_m_s * takes_s * SPEED_TOLERANCE:
            yield Violation(here.time_s, "is faster than the aircraft")
        if abs(rise_m) > aircraft.climb_m_s * takes_s:
            yield Violation(here.time_s, "climbs or sinks faster than the aircraft")

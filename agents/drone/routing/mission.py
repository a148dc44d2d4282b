"""A route as MAVLink mission items, and the zones beside it as a fence."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from tocsin.agents.drone.routing.airspace import Airspace
from tocsin.agents.drone.routing.legs import degrees, place_at
from tocsin.agents.drone.routing.route import Route, Waypoint
from tocsin.agents.drone.zones import Zone
from tocsin.agents.drone.zones.shapes import grown, metres_per_degree, track
from tocsin.agents.drone.zones.zone import Circle
from tocsin.runtime.geo import Place

NAV_WAYPOINT, NAV_LAND, NAV_TAKEOFF, NAV_DELAY, DO_CHANGE_SPEED = 16, 21, 22, 93, 178
FENCE_POLYGON_EXCLUSION, FENCE_CIRCLE_EXCLUSION = 5002, 5004
FRAME_SEA_LEVEL, FRAME_NO_POSITION, FRAME_ABOVE_HOME = 0, 2, 3
FENCE_VERTICES_MAX = 70  # ArduPilot's smallest store holds about 80.
FENCE_REACH_M = 2000.0
CIRCLE_VERTICES = 2  # What a circle takes of the store.


class Item(NamedTuple):
    command: int
    frame: int
    params: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    lat: float = 0.0
    lon: float = 0.0
    height_m: float = 0.0


class Fence(NamedTuple):
    """Areas to stay out of."""

    polygons: tuple[tuple[Place, ...], ...] = ()
    circles: tuple[Circle, ...] = ()
    left_out: tuple[str, ...] = ()  # Zones near the route that did not fit.

    def items(self) -> list[Item]:
        corners = [
            Item(FENCE_POLYGON_EXCLUSION, FRAME_SEA_LEVEL, (len(ring), 0, 0, 0), at.lat, at.lon)
            for ring in self.polygons
            for at in ring
        ]
        return corners + [
            Item(FENCE_CIRCLE_EXCLUSION, FRAME_SEA_LEVEL, (radius_m, 0, 0, 0), at.lat, at.lon)
            for at, radius_m in self.circles
        ]


def mission_items(route: Route) -> list[Item]:
    """Without the home item that ArduPilot expects first, and without the way home."""
    first, items, speed_m_s = route.waypoints[0], [], 0.0
    if first.height_m > 0 and (first.wait_s or len(route.waypoints) == 1):
        items.append(_at(NAV_WAYPOINT, first))
    elif first.wait_s:
        items.append(_delay(first))
    for here, there in pairwise(route.waypoints):
        if (length_m := here.place.distance_m(there.place)) > 1:
            # The plan's times hold only at the plan's speed over the ground.
            planned_m_s = round(length_m / (there.time_s - here.time_s - here.wait_s), 1)
            if abs(planned_m_s - speed_m_s) > 0.02 * planned_m_s:
                speed_m_s = planned_m_s
                items.append(Item(DO_CHANGE_SPEED, FRAME_NO_POSITION, (1, speed_m_s, -1, 0)))
        if here.height_m <= 0:
            items += [_at(NAV_TAKEOFF, there), *([_delay(there)] if there.wait_s else [])]
        else:
            items.append(_at(NAV_WAYPOINT if there.height_m > 0 else NAV_LAND, there))
    return items


def fence_for(route: Route, airspace: Airspace, vertices_max: int = FENCE_VERTICES_MAX) -> Fence:
    """The zones nearest to the route and its way home, as far as they fit.

    A fence knows neither height nor time, so a zone that the route passes over, under, before or
    after, or escapes from, is not in it.
    """
    waypoints = route.waypoints + (route.way_home.waypoints if route.way_home else ())
    points = degrees(*(each.place for each in waypoints))
    line, scale = track(points), metres_per_degree(points[0, 1])
    top_m, end_s = (
        max(each.height_m for each in waypoints),
        waypoints[-1].time_s + waypoints[-1].wait_s,
    )
    zones = [
        wall.zone
        for wall in airspace.near(points, FENCE_REACH_M)
        if wall.spans(0, top_m) and wall.zone.active(waypoints[0].time_s, end_s)
        if wall.zone.id not in route.leaving and not wall.zone.outline.intersects(line)
    ]
    flat = shapely.transform(line, scale.__mul__)
    zones.sort(key=lambda zone: flat.distance(shapely.transform(zone.outline, scale.__mul__)))
    polygons, circles, left_out = [], [], []
    for zone in zones:
        if zone.circle and vertices_max >= CIRCLE_VERTICES:
            circles.append(zone.circle)
            vertices_max -= CIRCLE_VERTICES
        elif rings := _rings(zone, line, vertices_max):
            polygons += rings
            vertices_max -= sum(map(len, rings))
        else:
            left_out.append(zone.id)
    return Fence(tuple(polygons), tuple(circles), tuple(dict.fromkeys(left_out)))


def _rings(zone: Zone, line: BaseGeometry, vertices_max: int) -> list[tuple[Place, ...]]:
    """The plainest cover of the zone that stays clear of the route, if it fits."""
    outline = zone.outline if zone.outline.area else grown(zone.outline, 1.0)
    covers = [outline, shapely.oriented_envelope(outline), outline.convex_hull]
    covers += [grown(outline, 0.0, detail_m) for detail_m in (3.0, 10.0)]
    clearance = min(line.distance(outline), 1e-3) / 2
    fitting = []
    for cover in covers:
        filled = [shapely.Polygon(part.exterior) for part in shapely.get_parts(cover)]
        rings = [tuple(place_at(*at) for at in part.exterior.coords[:-1]) for part in filled]
        if sum(map(len, rings)) <= vertices_max and min(line.distance(filled)) >= clearance:
            fitting.append(rings)
    return min(fitting, key=lambda rings: sum(map(len, rings)), default=[])


def _at(command: int, waypoint: Waypoint) -> Item:
    hold_s = float(np.ceil(waypoint.wait_s)) if command == NAV_WAYPOINT else 0.0
    frame, height_m = FRAME_ABOVE_HOME, waypoint.height_m
    if waypoint.altitude_m is not None:
        frame, height_m = FRAME_SEA_LEVEL, waypoint.altitude_m
    return Item(command, frame, (hold_s, 0, 0, 0), waypoint.place.lat, waypoint.place.lon, height_m)


def _delay(waypoint: Waypoint) -> Item:
    return Item(NAV_DELAY, FRAME_NO_POSITION, (float(np.ceil(waypoint.wait_s)), -1, -1, -1))

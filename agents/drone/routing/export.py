"""A route as JSON, GeoJSON and a QGroundControl plan."""

from typing import Any

from tocsin.agents.drone.routing.aircraft import Aircraft
from tocsin.agents.drone.routing.airspace import Airspace
from tocsin.agents.drone.routing.mission import (
    FRAME_NO_POSITION,
    FRAME_SEA_LEVEL,
    Item,
    fence_for,
    mission_items,
)
from tocsin.agents.drone.routing.route import Route, Waypoint
from tocsin.agents.drone.zones.schedule import nearest_second
from tocsin.runtime.geo import feature, feature_collection

MAV_AUTOPILOT_GENERIC, MAV_TYPE_QUADROTOR = 0, 2
ALTITUDE_RELATIVE, ALTITUDE_ABSOLUTE = 1, 2  # QGroundControl's own modes.

type Json = dict[str, Any]


def as_json(route: Route) -> Json:
    return {
        "waypoints": [*map(_waypoint, route.waypoints)],
        "length_m": round(route.length_m, 1),
        "airborne_s": round(route.airborne_s, 1),
        "explanation": route.explanation,
        "avoided": route.avoided,
        "leaving": route.leaving,
        "way_home": route.way_home and as_json(route.way_home),
    }


def as_geojson(route: Route) -> Json:
    """A line for the route, one for any way home, and a point for each waypoint."""
    features = [
        feature(
            "LineString",
            [_position(each) for each in (line.waypoints * 2)[: max(len(line.waypoints), 2)]],
            kind=kind,
            length_m=round(line.length_m, 1),
            explanation=" ".join(line.explanation),
        )
        for kind, line in (("route", route), ("way_home", route.way_home))
        if line
    ]
    points = [
        feature("Point", _position(at), kind="waypoint", **_waypoint(at)) for at in route.waypoints
    ]
    return feature_collection(features + points)


def as_plan(route: Route, airspace: Airspace, aircraft: Aircraft) -> Json:
    """QGroundControl's `.plan`: the route, its way home, and the fence."""
    items = mission_items(route) + (mission_items(route.way_home) if route.way_home else [])
    fence, home = fence_for(route, airspace), route.waypoints[0]
    ground_m = 0.0 if home.altitude_m is None else home.altitude_m - home.height_m
    polygons = [{"polygon": [[at.lat, at.lon] for at in ring]} for ring in fence.polygons]
    circles = [{"circle": {"center": [at.lat, at.lon], "radius": r_m}} for at, r_m in fence.circles]
    excluded = {"inclusion": False, "version": 1}
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "Tocsin",
        "mission": {
            "version": 2,
            "firmwareType": MAV_AUTOPILOT_GENERIC,
            "vehicleType": MAV_TYPE_QUADROTOR,
            "cruiseSpeed": aircraft.speed_m_s,
            "hoverSpeed": aircraft.speed_m_s,
            "plannedHomePosition": [home.place.lat, home.place.lon, ground_m],
            "items": [_plan_item(item, number) for number, item in enumerate(items, 1)],
        },
        "geoFence": {
            "version": 2,
            "polygons": [each | excluded for each in polygons],
            "circles": [each | excluded for each in circles],
        },
        "rallyPoints": {"version": 2, "points": []},
    }


def _plan_item(item: Item, number: int) -> Json:
    fields: Json = {"type": "SimpleItem", "autoContinue": True, "doJumpId": number}
    if item.frame != FRAME_NO_POSITION:
        mode = ALTITUDE_ABSOLUTE if item.frame == FRAME_SEA_LEVEL else ALTITUDE_RELATIVE
        fields |= {"Altitude": item.height_m, "AltitudeMode": mode, "AMSLAltAboveTerrain": None}
    params = [*item.params, item.lat, item.lon, item.height_m]
    return fields | {"command": item.command, "frame": item.frame, "params": params}


def _waypoint(waypoint: Waypoint) -> Json:
    lon, lat = _position(waypoint)
    fields: Json = {"lat": lat, "lon": lon, "height_m": round(waypoint.height_m, 2)}
    fields |= {"time": nearest_second(waypoint.time_s), "wait_s": round(waypoint.wait_s, 1)}
    if waypoint.altitude_m is not None:
        fields["altitude_m"] = round(waypoint.altitude_m, 2)
    return fields | ({"escaping": True} if waypoint.escaping else {})


def _position(waypoint: Waypoint) -> list[float]:
    return [round(waypoint.place.lon, 7), round(waypoint.place.lat, 7)]

"""A straight leg as the waypoints that an autopilot needs to stay on it."""

import math

import numpy as np

from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.route import Waypoint
from tocsin.runtime.geo import Place

# Autopilots differ on what a straight line is. Up to 70 degrees of latitude, they agree to 1.5 m
# on a leg of this length.
LEG_MAX_M = 5000.0

# Share of the leg, seconds into it, ground above the sea.
type Step = tuple[float, float, float | None]


def place_at(lon: float, lat: float) -> Place:
    return Place(float(lat), float(lon if abs(lon) <= 180 else (lon + 180) % 360 - 180))


def degrees(*places: Place) -> np.ndarray:
    """Rows of longitude and latitude, with no jump at the 180th meridian."""
    first = places[0].lon
    return np.array([(at.lon + 360 * round((first - at.lon) / 360), at.lat) for at in places])


def followed(given: Conditions, start: Place, end: Place) -> list[Step]:
    """The ends of the pieces of a leg; none if the ground under it is unknown."""
    east_m = start.offset_to(Place(start.lat, end.lon))[0]
    north_m = start.offset_to(end)[1]
    east_m *= math.cos(math.radians((start.lat + end.lat) / 2)) / math.cos(math.radians(start.lat))
    level_s, pieces = given.pace(east_m, north_m), int(math.hypot(east_m, north_m) / LEG_MAX_M) + 1
    if not (terrain := given.airspace.terrain):
        return [(piece / pieces, level_s * piece / pieces, None) for piece in range(1, pieces + 1)]
    if (profile := terrain.profile(start, end)) is None:
        return []
    share = np.union1d(profile[:, 0].round(12), np.linspace(0, 1, pieces + 1))
    ground_m = np.interp(share, *profile.T)
    climb_s = np.abs(np.diff(ground_m)) / given.aircraft.climb_m_s
    times_s = np.maximum(np.diff(share) * level_s, climb_s).cumsum()
    return list(zip(share[1:].tolist(), times_s.tolist(), ground_m[1:].tolist(), strict=True))


def fly(given: Conditions, last: Waypoint, to: Place) -> list[Waypoint]:
    """On from `last`, at its height above the ground."""
    (east_m, north_m), leave_s = last.place.offset_to(to), last.time_s + last.wait_s
    return [
        Waypoint(
            to if share == 1 else last.place.moved(share * east_m, share * north_m),
            last.height_m,
            leave_s + after_s,
            altitude_m=None if ground_m is None else ground_m + last.height_m,
        )
        for share, after_s, ground_m in followed(given, last.place, to)
    ]


def climb(given: Conditions, last: Waypoint, to_m: float) -> Waypoint:
    rise_m = to_m - last.height_m
    time_s = last.time_s + last.wait_s + abs(rise_m) / given.aircraft.climb_m_s
    altitude_m = None if last.altitude_m is None else last.altitude_m + rise_m
    return Waypoint(last.place, to_m, time_s, altitude_m=altitude_m)


def first_waypoint(given: Conditions) -> Waypoint:
    flight, terrain = given.flight, given.airspace.terrain
    altitude_m = terrain.under_m(flight.start) + flight.height_m if terrain else None
    return Waypoint(flight.start, flight.height_m, flight.depart_s, altitude_m=altitude_m)

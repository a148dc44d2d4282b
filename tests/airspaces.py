"""Small airspaces, drawn in metres east and north of one place."""

import math

import shapely

from tocsin.agents.drone.zones import Datum, Height, Period, Zone
from tocsin.runtime.geo import Place

ORIGIN = Place(47.0, 8.0)
NOON_S = 1_800_014_400  # Friday 2027-01-15, 12:00 UTC.


def at(east_m, north_m):
    return ORIGIN.moved(east_m, north_m)


def ring(west, south, east, north):
    corners = (at(west, south), at(east, south), at(east, north), at(west, north), at(west, south))
    return [[corner.lon, corner.lat] for corner in corners]


def box(id, *edges, floor=0, ceiling=math.inf, datum=Datum.GROUND, during=(-math.inf, math.inf)):
    heights = Height(floor, datum if floor else Datum.GROUND), Height(ceiling, datum)
    period = Period(*(NOON_S + end_s for end_s in during))
    return Zone(id, shapely.Polygon(ring(*edges)), *heights, (period,))


def feature(*edges, **properties):
    geometry = {"type": "Polygon", "coordinates": [ring(*edges)]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}

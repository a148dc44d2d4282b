"""Outlines in degrees of longitude and latitude. Each covers at least what was published."""

import math
from typing import Any, cast

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from tocsin.runtime.geo import METRES_PER_DEGREE, Place

type Array = NDArray[np.float64]

FLATTENING_ALLOWANCE = 1.006  # A degree on the ellipsoid is up to 0.6% shorter than on our sphere.
LONG_SIDE_DEG = 0.1  # On a shorter side, a great circle strays under 3 m from the straight line.
RADIUS_MAX_M = 2_000_000.0


def metres_per_degree(lat: float) -> Array:
    """East and north."""
    return np.array([max(math.cos(math.radians(lat)), 0.01) * METRES_PER_DEGREE, METRES_PER_DEGREE])


def positions(coordinates: Any) -> Array:
    """Rows of longitude and latitude, unwrapped where they cross the 180th meridian."""
    points = np.array([point[:2] for point in coordinates], dtype=float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) <= (360, 90)).all():
        raise ValueError("its coordinates are not WGS 84 longitudes and latitudes")
    if np.ptp(points[:, 0]) > 180 and np.abs(points[:, 0]).min() > 90:
        points[:, 0] %= 360
    return points


def circle(centre: Place, radius_m: float) -> BaseGeometry:
    """A polygon around the circle."""
    if not 0 < radius_m <= RADIUS_MAX_M:
        raise ValueError(f"its radius is {radius_m:g} m")
    sides = min(max(math.ceil(math.pi * math.sqrt(radius_m / 10)), 12), 72)
    reach_deg = radius_m * FLATTENING_ALLOWANCE / math.cos(math.pi / sides) / METRES_PER_DEGREE
    arc, lat = math.radians(reach_deg), math.radians(centre.lat)
    if abs(centre.lat) + reach_deg >= 90:
        south, north = max(centre.lat - reach_deg, -90), min(centre.lat + reach_deg, 90)
        return shapely.box(-180, south, 180, north)
    bearing = np.arange(sides) * (math.tau / sides)
    sine = math.sin(lat) * math.cos(arc) + math.cos(lat) * math.sin(arc) * np.cos(bearing)
    east = np.arctan2(
        np.sin(bearing) * math.sin(arc) * math.cos(lat), math.cos(arc) - math.sin(lat) * sine
    )
    return shapely.Polygon(np.c_[centre.lon + np.degrees(east), np.degrees(np.arcsin(sine))])


def polygon(rings: Any) -> BaseGeometry:
    """From GeoJSON's rings, which may be unclosed or cross themselves."""
    shell, *holes = map(positions, rings)
    outline = _enclosed(shell)
    # Publishers differ on whether a side is straight in degrees or a great circle: cover both.
    closed = np.vstack([shell, shell[:1]])
    if LONG_SIDE_DEG < np.abs(np.diff(closed[:, 0])).max() < 90:
        outline = outline.union(_enclosed(_along_great_circles(closed)))
    for hole in holes:
        hole[:, 0] += 360 * np.round((shell[0, 0] - hole[0, 0]) / 360) * (shell[:, 0].max() > 180)
        if len(hole) >= 3 and (inner := shapely.Polygon(hole)).is_valid:
            # A ring that is not inside the first is a second part, written in the wrong place.
            inside = outline.contains(inner.representative_point())
            outline = outline.difference(inner) if inside else outline.union(inner)
    if outline.is_empty:
        raise ValueError("its outline is empty")
    return outline


def track(points: Array) -> BaseGeometry:
    """The line through these points, which may all be one."""
    line = shapely.linestrings(points) if (points != points[0]).any() else shapely.points(points[0])
    return cast(BaseGeometry, line)


def grown(outline: BaseGeometry, by_m: float, detail_m: float = 0.0) -> BaseGeometry:
    """Everything within `by_m`, with few corners. Dents up to `detail_m` deep are filled."""
    _, south, _, north = outline.bounds
    scale = metres_per_degree(max(abs(south), abs(north)))
    flat = shapely.transform(outline, lambda points: points * scale)
    if detail_m:
        flat = flat.simplify(detail_m)
    # GEOS itself smooths the input by a hundredth of the distance.
    wide = flat.buffer(1.02 * (by_m + detail_m), join_style="mitre", mitre_limit=1.5, quad_segs=8)
    return shapely.transform(wide, lambda points: points / scale)


def _enclosed(ring: Array) -> BaseGeometry:
    if len(ring) < 3:
        raise ValueError("its outline has fewer than three corners")
    if (simple := shapely.Polygon(ring)).is_valid:
        return simple
    faces = shapely.union_all(shapely.polygonize(shapely.get_parts(shapely.node(simple.exterior))))
    return grown(simple.exterior, 1.0) if faces.is_empty else faces


def _along_great_circles(ring: Array) -> Array:
    lon, lat = np.radians(ring).T
    unit = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    pieces = np.minimum(np.abs(np.diff(ring[:, 0])) // LONG_SIDE_DEG + 1, 8).astype(int)
    side = np.repeat(np.arange(len(pieces)), pieces)
    share = np.concatenate([np.arange(count) / count for count in pieces])[:, None]
    x, y, z = (unit[side] * (1 - share) + unit[side + 1] * share).T
    east = (np.degrees(np.arctan2(y, x)) - ring[side, 0] + 180) % 360 - 180
    curved = np.c_[ring[side, 0] + east, np.degrees(np.arctan2(z, np.hypot(x, y)))]
    return np.where(share == 0, ring[side], curved)

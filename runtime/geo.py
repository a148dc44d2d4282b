"""Places on Earth, and flat local coordinates that are good across a town."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

METRES_PER_DEGREE = 111_195.0


class Place(msgspec.Struct, frozen=True, array_like=True):
    """WGS 84 degrees."""

    lat: Annotated[float, msgspec.Meta(ge=-90, le=90)]
    lon: Annotated[float, msgspec.Meta(ge=-180, le=180)]

    def offset_to(self, other: Place) -> tuple[float, float]:
        """Metres east and north from here to `other`."""
        east_deg = (other.lon - self.lon + 180) % 360 - 180
        east_m = east_deg * METRES_PER_DEGREE * math.cos(math.radians(self.lat))
        return east_m, (other.lat - self.lat) * METRES_PER_DEGREE

    def moved(self, east_m: float, north_m: float) -> Place:
        """The inverse of `offset_to`."""
        east_deg = east_m / (METRES_PER_DEGREE * math.cos(math.radians(self.lat)))
        lon = (self.lon + east_deg + 180) % 360 - 180
        return Place(self.lat + north_m / METRES_PER_DEGREE, lon)

    def distance_m(self, other: Place) -> float:
        """The same from either end, so that two nodes never disagree on it."""
        east_deg = 180 - abs(abs(other.lon - self.lon) - 180)
        shrink = math.cos(math.radians((self.lat + other.lat) / 2))
        return math.hypot(east_deg * shrink, other.lat - self.lat) * METRES_PER_DEGREE


def feature(shape: str, coordinates: object, /, **properties: object) -> dict[str, Any]:
    """GeoJSON, whose coordinates have the longitude first."""
    geometry = {"type": shape, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def feature_collection(features: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": list(features)}

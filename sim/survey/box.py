"""The bounding box of a town."""

import math
import re
from typing import NamedTuple, Self

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place

SIDE_MIN_M, SIDE_MAX_M = 200.0, 40_000.0


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Latitudes may come first where the longitudes, being over 90, show it."""
        usage = "write the box as WEST,SOUTH,EAST,NORTH in degrees, like -105.1,39.42,-105.05,39.48"
        try:
            x1, y1, x2, y2 = map(float, re.split(r"[,;\s]+", text.replace("−", "-").strip("[]() ")))
        except ValueError:
            raise InputError(usage) from None
        if max(abs(y1), abs(y2)) > 90:
            x1, y1, x2, y2 = y1, x1, y2, x2
        if not all(abs(x) <= 180 and abs(y) <= 85 for x, y in ((x1, y1), (x2, y2))):
            raise InputError(usage)
        west, east = sorted((x1, x2), reverse=abs(x1 - x2) > 180)  # It may span the date line.
        box = cls(west, min(y1, y2), east, max(y1, y2))
        if not SIDE_MIN_M <= min(box.size_m) <= max(box.size_m) <= SIDE_MAX_M:
            wide_km, high_km = (side_m / 1000 for side_m in box.size_m)
            limits = f"{SIDE_MIN_M / 1000:g} to {SIDE_MAX_M / 1000:g} km"
            raise InputError(
                f"the box is {wide_km:.1f} by {high_km:.1f} km; make each side {limits}"
            )
        return box

    def __str__(self) -> str:
        return ",".join(f"{edge:.4f}" for edge in self)

    @property
    def centre(self) -> Place:
        lon = (self.west + self.east) / 2
        if self.east < self.west:
            lon -= math.copysign(180, lon)
        return Place((self.south + self.north) / 2, lon)

    @property
    def size_m(self) -> tuple[float, float]:
        east_m, north_m = self.centre.offset_to(Place(self.north, self.east))
        return 2 * east_m, 2 * north_m

    def holds(self, lat: float, lon: float) -> bool:
        between = (lon - self.west) % 360 <= (self.east - self.west) % 360
        return between and self.south <= lat <= self.north

    def widened(self, margin_m: float) -> Box:
        return self._around(*(side_m / 2 + margin_m for side_m in self.size_m))

    def squared(self) -> Box:
        return self._around(*[math.ceil(max(self.size_m) / 2)] * 2)

    def _around(self, east_m: float, north_m: float) -> Box:
        low, high = self.centre.moved(-east_m, -north_m), self.centre.moved(east_m, north_m)
        return Box(low.lon, low.lat, high.lon, high.lat)

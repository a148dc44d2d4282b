"""The height of the ground above sea level, from a raster."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.rasters import open_raster

CELLS_MAX = 60_000_000
FOLLOWING_M = 5.0  # How far a leg may stray above or below its height over the ground.
EARTH_M = (-450.0, 8900.0)  # Anything else marks a gap.

type Bounds = tuple[float, float, float, float]  # West, south, east, north.


@dataclass(frozen=True, eq=False)
class Terrain:
    """A smooth surface that is nowhere below the raster. Unknown ground is NaN."""

    corners_m: NDArray[np.float32]  # Rows from north to south.
    bounds: Bounds

    @classmethod
    def of(cls, cells_m: NDArray[np.floating], bounds: Bounds) -> Terrain:
        """Each corner of the grid takes the highest of the four cells that meet there."""
        padded = np.pad(cells_m.astype(np.float32), 1, mode="edge")
        rows = np.maximum(padded[1:], padded[:-1])
        return cls(np.maximum(rows[:, 1:], rows[:, :-1]), bounds)

    def ground_m(self, lon: Array, lat: Array) -> Array:
        (row, column), (rows, columns) = self._grid(lon, lat), self.corners_m.shape
        top, left = row.astype(int).clip(0, rows - 2), column.astype(int).clip(0, columns - 2)
        down, right, grid = row - top, column - left, self.corners_m
        upper = grid[top, left] * (1 - right) + grid[top, left + 1] * right
        lower = grid[top + 1, left] * (1 - right) + grid[top + 1, left + 1] * right
        covered = (np.minimum(down, right) >= 0) & (np.maximum(down, right) <= 1)
        ground_m: Array = upper * (1 - down) + lower * down
        return np.where(covered, ground_m, np.nan)

    def under_m(self, place: Place) -> float:
        return float(self.ground_m(np.array([place.lon]), np.array([place.lat]))[0])

    def range_m(self, bounds: Bounds) -> tuple[float, float] | None:
        """The lowest and highest known ground in a box."""
        rows, columns = self._grid(np.array(bounds[::2]), np.array(bounds[:0:-2]))
        window = self.corners_m[
            tuple(slice(max(int(a) - 1, 0), max(int(b) + 3, 0)) for a, b in (rows, columns))
        ]
        if np.isnan(window).all():
            return None
        return float(np.nanmin(window)), float(np.nanmax(window))

    def along(self, start: Place, end: Place) -> tuple[Array, Array]:
        """Shares of the way, at each grid line and between them, and the ground there."""
        lon, lat = np.unwrap([start.lon, end.lon], period=360), np.array([start.lat, end.lat])
        marks = [np.array([0.0, 1.0])]
        for a, b in self._grid(lon, lat):
            lines = np.arange(math.ceil(2 * min(a, b)), 2 * max(a, b)) / 2
            marks.append((lines - a) / ((b - a) or 1.0))
        share = np.unique(np.concatenate(marks).clip(0, 1))
        return share, self.ground_m(lon[0] + share * np.diff(lon), lat[0] + share * np.diff(lat))

    def profile(self, start: Place, end: Place) -> Array | None:
        """Few rows of share and ground that follow the surface; None if part of it is unknown."""
        share, ground_m = self.along(start, end)
        if np.isnan(ground_m).any():
            return None
        stretch = 1e9  # So that only vertical distance counts.
        line = shapely.LineString(np.c_[share * stretch, ground_m]).simplify(
            FOLLOWING_M - 1, preserve_topology=False
        )
        return shapely.get_coordinates(line) / (stretch, 1)

    def _grid(self, lon: Array, lat: Array) -> tuple[Array, Array]:
        (west, south, east, north), (rows, columns) = self.bounds, self.corners_m.shape
        if west >= 0 and east > 180:  # It spans the date line.
            lon = lon % 360
        return (north - lat) / (north - south) * (rows - 1), (lon - west) / (east - west) * (
            columns - 1
        )


def read_terrain(path: Path | str) -> Terrain:
    """A GeoTIFF or the like, in any projection, in metres above sea level unless it says feet."""
    from rasterio.enums import Resampling
    from rasterio.vrt import WarpedVRT
    from rasterio.warp import transform_bounds

    with open_raster(path, CELLS_MAX) as source:
        if not source.crs:
            raise InputError(f"{path}: it names no coordinate system; save it as a GeoTIFF")
        options = {"dtype": "float32", "nodata": math.nan, "resampling": Resampling.max}
        west, _, east, _ = transform_bounds(source.crs, "EPSG:4326", *source.bounds)
        crs = "EPSG:4326" if west < east else "+proj=longlat +datum=WGS84 +lon_wrap=180"
        with WarpedVRT(source, crs=crs, **options) as warped:
            cells, bounds = warped.read(1), warped.bounds
        in_feet = (source.units[0] or "").lower().startswith(("f", "us"))
        cells_m = (cells * source.scales[0] + source.offsets[0]) * (0.3048 if in_feet else 1)
    cells_m[(cells_m < EARTH_M[0]) | (cells_m > EARTH_M[1])] = np.nan
    return Terrain.of(cells_m, tuple(bounds))

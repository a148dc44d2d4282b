"""Elevation and fuel on a square grid around an origin: generated, or read from LANDFIRE."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.rasters import open_raster
from tocsin.runtime.settings import NonNegative, Problem, Section
from tocsin.sim.fuels import FUEL_MODELS, UNBURNABLE, URBAN, WATER

CELL_M = 30.0
SIZE_MAX_M = 45_000.0
GENERATED_SIZE_M = 6000.0
GENERATED_CENTRE = Place(39.0, -121.0)
GENERATED_FUELS = (102, 122, 145, 165)  # From the valleys up: grass, grass-shrub, shrub, timber.
NO_DATA = -9999
LCP_ELEVATION_BAND, LCP_FUEL_BAND = 1, 4

type Points = NDArray[np.complex128]  # East + i north, in metres.


class TerrainSettings(Section, frozen=True):
    """With no raster named, the terrain is generated."""

    lcp: Path | None = None
    elevation: Path | None = None  # In metres. With `fuel`, in place of `lcp`.
    fuel: Path | None = None
    fuel_model: int | None = None  # One fuel everywhere, where there is no raster of it.
    crs: str | None = None  # For rasters that do not name their own, as in EPSG:32613.
    centre: Place | None = None  # The middle of the rasters by default.
    size_m: Annotated[float, msgspec.Meta(ge=600, le=SIZE_MAX_M)] | None = None
    seed: int = 0  # These four shape generated terrain.
    relief_m: NonNegative = 220.0
    town_radius_m: NonNegative = 600.0
    sea_south_of_m: float | None = None  # From the middle of the map.

    def problems(self) -> Iterator[Problem]:
        fuels = sum(source is not None for source in (self.lcp, self.fuel, self.fuel_model))
        if (
            fuels > 1
            or (self.fuel and not self.elevation)
            or (self.elevation and not (self.fuel or self.fuel_model))
        ):
            yield Problem("fuel", "terrain needs one source", "give lcp, or elevation and fuel")
        if self.fuel_model not in (None, *FUEL_MODELS):
            yield Problem("fuel_model", "is no standard fuel model", "use 1 to 13, or one like 122")
        for key in ("lcp", "elevation", "fuel"):
            if (path := getattr(self, key)) and not path.exists():
                yield Problem(key, f"{path} does not exist", "get it from landfire.gov")


@dataclass(frozen=True)
class Landscape:
    """Rows run from south to north. Positions are metres east and north of `origin`."""

    origin: Place
    elevation_m: NDArray[np.float64]
    fuel: NDArray[np.int16]

    @property
    def size_m(self) -> float:
        return len(self.fuel) * CELL_M

    @property
    def axis_m(self) -> NDArray[np.float64]:
        """The centres of the columns, and of the rows."""
        return (np.arange(len(self.fuel)) + 0.5) * CELL_M - self.size_m / 2

    @property
    def centres_m(self) -> Points:
        """Of every cell."""
        return np.asarray(self.axis_m + 1j * self.axis_m[:, None])

    def metres(self, places: Iterable[Place]) -> Points:
        return np.array([complex(*self.origin.offset_to(place)) for place in places], complex)

    def place(self, point_m: complex) -> Place:
        return self.origin.moved(float(point_m.real), float(point_m.imag))

    def cell(self, east_m: float, north_m: float) -> tuple[int, int] | None:
        """Row and column, or None off the map."""
        row, column = (int((at_m + self.size_m / 2) // CELL_M) for at_m in (north_m, east_m))
        return (row, column) if 0 <= min(row, column) <= max(row, column) < len(self.fuel) else None

    def height_m(self, points_m: Points) -> NDArray[np.float64]:
        """Between the cells' centres. Off the map, the edge goes on."""
        from scipy.ndimage import map_coordinates

        at = (np.stack([points_m.imag, points_m.real]) + self.size_m / 2) / CELL_M - 0.5
        return np.asarray(map_coordinates(self.elevation_m, at, order=1, mode="nearest"))

    def upslope(self) -> NDArray[np.complex128]:
        """Rise per metre, as east + i north."""
        north, east = np.gradient(self.elevation_m, CELL_M)
        return np.asarray(east + 1j * north)


def build_landscape(settings: TerrainSettings) -> Landscape:
    if settings.lcp:
        return _read((settings.lcp, LCP_ELEVATION_BAND), (settings.lcp, LCP_FUEL_BAND), settings)
    if settings.elevation:
        return _read((settings.elevation, 1), (settings.fuel or settings.elevation, 1), settings)
    return _generate(settings)


def _generate(settings: TerrainSettings) -> Landscape:
    cells = round((settings.size_m or GENERATED_SIZE_M) / CELL_M)
    random = np.random.default_rng(abs(settings.seed))

    def hills(wavelength_m: float, roughness: float) -> NDArray[np.float64]:
        per_m = np.hypot(*np.meshgrid(*[np.fft.fftfreq(cells, CELL_M)] * 2))
        spectrum = np.fft.fft2(random.normal(size=(cells, cells)))
        field = np.fft.ifft2(spectrum / (1 + (per_m * wavelength_m) ** 2) ** roughness).real
        return np.asarray((field - field.mean()) / field.std())

    axis_m = (np.arange(cells) + 0.5 - cells / 2) * CELL_M
    from_town_m = np.hypot(*np.meshgrid(axis_m, axis_m))
    outskirts = -np.expm1(-((from_town_m / (2.5 * settings.town_radius_m + 1)) ** 2))
    height = (hills(2500, 1.5) / 5 + 0.45) * outskirts
    bands = np.digitize(height + 0.13 * hills(700, 1.3), (0.22, 0.48, 0.68))
    fuel = np.array(GENERATED_FUELS, np.int16)[bands]
    if settings.fuel_model:
        fuel[:] = settings.fuel_model
    fuel[from_town_m < settings.town_radius_m * (1 + 0.15 * hills(800, 1.6))] = URBAN
    if settings.sea_south_of_m is not None:
        sea = axis_m[:, None] < settings.sea_south_of_m
        fuel[sea[:, 0]], height = WATER, height * ~sea
    return Landscape(settings.centre or GENERATED_CENTRE, 400 + settings.relief_m * height, fuel)


def _read(
    elevation: tuple[Path, int], fuel: tuple[Path, int], settings: TerrainSettings
) -> Landscape:
    """Resample to the local grid, whose north is true north whatever the rasters' is."""
    import rasterio
    from rasterio.vrt import WarpedVRT
    from rasterio.warp import Resampling, transform_bounds

    def crs_of(raster: Any) -> Any:
        if not (settings.crs or raster.crs):
            raise InputError(f"{raster.name}: names no projection; give its crs, as EPSG:32613")
        return rasterio.CRS.from_user_input(settings.crs) if settings.crs else raster.crs

    def resample(path: Path, band: int, how: Any) -> NDArray[np.float64]:
        target = {"crs": "EPSG:4326", "transform": grid, "width": cells, "height": cells}
        with open_raster(path) as raster:
            if band > raster.count:
                raise InputError(
                    f"{path}: has no fuel in band {band}; give elevation and fuel apart"
                )
            nodata = NO_DATA if raster.nodata is None else raster.nodata
            source = {"src_crs": crs_of(raster), "src_nodata": nodata}
            with WarpedVRT(raster, resampling=how, nodata=nodata, **source, **target) as warped:
                values: NDArray[np.float64] = (
                    warped.read(band, masked=True).astype(float).filled(np.nan)
                )
        if np.isnan(values).all():
            raise InputError(f"{path}: has no data around {origin.lat:.4f}, {origin.lon:.4f}")
        return values[::-1]

    with open_raster(fuel[0]) as raster:
        west, south, east, north = transform_bounds(crs_of(raster), "EPSG:4326", *raster.bounds)
    origin = settings.centre or Place((south + north) / 2, (west + east) / 2)
    size_m = settings.size_m or max(Place(south, west).offset_to(Place(north, east)))
    if not size_m <= SIZE_MAX_M:
        raise InputError(f"{fuel[0]}: too large to burn whole; set terrain.centre and size_m")
    if (cells := round(size_m / CELL_M)) < 2:
        raise InputError(f"{fuel[0]}: covers next to no ground; check its crs")
    low, high = (origin.moved(*[side * cells * CELL_M / 2] * 2) for side in (-1, 1))
    half_deg = (high.lon - low.lon) % 360 / 2  # Not wrapped at the date line.
    west, east = origin.lon - half_deg, origin.lon + half_deg
    grid = rasterio.transform.from_bounds(west, low.lat, east, high.lat, cells, cells)
    heights_m = resample(*elevation, Resampling.bilinear)
    if settings.fuel_model:
        codes = np.full((cells, cells), settings.fuel_model, np.int16)
    else:
        codes = np.nan_to_num(resample(*fuel, Resampling.nearest)).astype(np.int16)

    if unknown := set(np.unique(codes).tolist()) - set(FUEL_MODELS) - UNBURNABLE:
        raise InputError(
            f"{fuel[0]}: {min(unknown)} is no standard fuel model; use LANDFIRE's FBFM13 or FBFM40"
        )
    return Landscape(origin, _fill_edges(heights_m), codes)


def _fill_edges(heights_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """Continue the nearest height into cells with no data, or each edge would be a cliff."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(
        np.isnan(heights_m), return_distances=False, return_indices=True
    )
    return np.asarray(heights_m[tuple(nearest)])

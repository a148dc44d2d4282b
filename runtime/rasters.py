"""Rasters, through rasterio, which only some installs have."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tocsin.runtime.errors import InputError


@contextmanager
def open_raster(path: Path | str, cells_max: int | None = None) -> Iterator[Any]:
    """GDAL finds most damage late, so what fails within the block is an `InputError` too."""
    import rasterio
    from rasterio._err import CPLE_BaseError  # Its warping lets these through.

    name = f"/vsigzip/{path}" if Path(path).suffix.lower() == ".gz" else path
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(name) as raster:
            if cells_max and raster.width * raster.height > cells_max:
                raise InputError(f"{path}: over {cells_max:,} cells; crop it to what you need")
            yield raster
    except (rasterio.errors.RasterioError, CPLE_BaseError, ValueError) as error:
        raise InputError(f"{path}: not a readable raster: {error}") from None

"""The map's picture layers, as data URLs."""

import base64
import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tocsin.sim.fuels import URBAN, WATER
from tocsin.sim.landscape import Landscape
from tocsin.sim.world import World

SMOKE_CELLS = 128
SMOKE_SHADES = 24
SMOKE_RANGE_UG_M3 = (8.0, 1500.0)
SMOKE_RGB = (72, 66, 78)
BARE_RGB = (228, 224, 214)
_FUEL_RGB = {
    (1, 2, 3, *range(101, 110)): (226, 219, 170),
    tuple(range(121, 125)): (204, 209, 160),
    (4, 5, 6, 7, *range(141, 150)): (178, 196, 148),
    (*range(8, 14), *range(161, 205)): (140, 173, 138),
    (URBAN,): (222, 220, 224),
    (WATER,): (166, 199, 224),
}


def terrain_picture(landscape: Landscape) -> str:
    colours = np.full((*landscape.fuel.shape, 3), BARE_RGB, float)
    for numbers, rgb in _FUEL_RGB.items():
        colours[np.isin(landscape.fuel, numbers)] = rgb
    lit = np.tanh(1.6 * (landscape.upslope() * (1 + 1j)).real)  # From the north-west.
    shaded = np.clip(colours * (1 + 0.2 * lit[..., None]), 0, 255)
    return _data_url(Image.fromarray(shaded[::-1].astype(np.uint8)))


def smoke_picture(world: World, time_s: float) -> str | None:
    axis_m = ((np.arange(SMOKE_CELLS) + 0.5) / SMOKE_CELLS - 0.5) * world.landscape.size_m
    faint, dense = SMOKE_RANGE_UG_M3
    smoke = np.clip(world.smoke_map(time_s, axis_m), faint, dense)
    shades = (np.log(smoke / faint) / np.log(dense / faint) * SMOKE_SHADES).astype(np.uint8)
    if not shades.any():
        return None
    image = Image.fromarray(shades[::-1])
    image.putpalette([v for n in range(SMOKE_SHADES + 1) for v in (*SMOKE_RGB, 7 * n)], "RGBA")
    return _data_url(image)


def arrival_picture(arrival_s: NDArray[np.float64], from_s: float, to_s: float) -> str:
    """Red and green spell each cell's arrival, from 0 to 65,535. Unburnt cells are blue."""
    burnt = np.isfinite(arrival_s)
    share = np.where(burnt, (arrival_s - from_s) / max(to_s - from_s, 1.0), 0.0)
    high, low = np.divmod(np.round(share * 65_535), 256)
    return _data_url(Image.fromarray(np.dstack([high, low, ~burnt * 255])[::-1].astype(np.uint8)))


def _data_url(image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()

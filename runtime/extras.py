"""Which extra holds a library that is missing, and how to install it."""

import shlex
import sys

LIBRARIES_OF_EXTRA = {
    "sim": (
        *("PIL", "dimod", "dwave", "matplotlib", "networkx", "osmium"),
        *("pandas", "pvlib", "rasterio", "scipy", "shapely"),
    ),
    "cluster": ("dask", "distributed"),
    "drone": ("pymavlink", "shapely"),
    "gateway": ("aiohttp", "prometheus_client"),
    "meshtastic": ("meshtastic",),
    "terrain": ("rasterio",),
    "train": ("onnx", "torch"),
}


def missing_extra(error: BaseException, for_drone: bool = False) -> str | None:
    """What to tell the user, if `error` is the want of an extra.

    The simulator and the drone share libraries, and a drone should not carry the simulator's.
    """
    if not isinstance(error, ModuleNotFoundError):
        return None
    library = (error.name or "").partition(".")[0]
    extras = [extra for extra, libraries in LIBRARIES_OF_EXTRA.items() if library in libraries]
    if not extras:
        return None
    extra = extras[-1 if for_drone else 0]
    # This Python's pip finds Tocsin installed and adds only the extra, so it needs no checkout.
    command = shlex.join([sys.executable, "-m", "pip", "install", f"tocsin[{extra}]"])
    return f"needs the `{extra}` extra; run: {command}"

"""A CSV of node positions."""

from pathlib import Path
from typing import NamedTuple

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.tables import read_table, simplify

_LAT = ("lat", "latitude", "lat_deg")
_LON = ("lon", "lng", "long", "longitude", "lon_deg")
_EAST = ("x_m", "east_m")
_NORTH = ("y_m", "north_m")


class Site(NamedTuple):
    name: str
    place: Place


def read_sites(path: Path, origin: Place | None = None) -> list[Site]:
    """Read `lat` and `lon` or, given an `origin`, `x_m` and `y_m` from it. `name` is optional."""
    firsts = {*_LAT, *(_EAST if origin else ())}
    wanted = "lat and lon" + (", or x_m and y_m" if origin else "")
    table = read_table(path, lambda cells: not firsts.isdisjoint(map(simplify, cells)), wanted)
    lat, lon, east, north = (table.column(*names) for names in (_LAT, _LON, _EAST, _NORTH))
    label = table.column("station", "name", "site", "node", "id")

    sites: dict[str, Site] = {}
    for line, cells in table.rows:
        if lat is not None and lon is not None:
            place = Place(table.number(line, cells, lat), table.number(line, cells, lon))
        elif origin and east is not None and north is not None:
            place = origin.moved(table.number(line, cells, east), table.number(line, cells, north))
        else:
            raise InputError(f"{path}: the header needs {wanted}")
        if abs(place.lat) > 90 or abs(place.lon) > 180:
            raise InputError(f"{path}:{line}: {place.lat}, {place.lon} is not on Earth; swap them?")
        name = (label is not None and cells[label]) or f"node-{len(sites) + 1:02}"
        if name in sites:
            raise InputError(f"{path}:{line}: '{name}' names two sites; rename one")
        sites[name] = Site(name, place)
    if not sites:
        raise InputError(f"{path}: no sites under the header")
    return list(sites.values())

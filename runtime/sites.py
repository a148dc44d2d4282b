"""Tables of places: node positions, homes, exits."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.numerals import parse_number
from tocsin.runtime.tables import ROWS_MAX, Table, folded, read_table, simplify

# Where a home also has a point on the road, that comes first.
_LAT = ("accesslat", "access_lat", "lat", "latitude", "lat_deg", "originlat", "origin_lat")
_LON = (
    "accesslon",
    "access_lon",
    "lon",
    "lng",
    "long",
    "longitude",
    "lon_deg",
    "originlon",
    "origin_lon",
)
_EAST = ("x_m", "east_m")
_NORTH = ("y_m", "north_m")
_TOTALS = ("total", "total:", "totals", "grand total", "sum")
PLACE_TITLES = frozenset(_LAT)
SITES_MAX = 30_000
_DEGREES = re.compile(r"([\d.,]+) ?°? ?([NSEW]?)|(-[\d.,]+) ?°")


class Site(NamedTuple):
    name: str
    place: Place
    is_drone: bool = False  # Or a ground robot. Its place is its base.


def place_columns(table: Table) -> tuple[int, int] | None:
    lat, lon = table.column(*_LAT), table.column(*_LON)
    return None if lat is None or lon is None else (lat, lon)


def place_in(table: Table, line: int, cells: list[str], columns: tuple[int, int]) -> Place:
    """Degrees have no thousands, so either mark is for decimals."""

    def degrees(column: int, sides: str) -> float:
        text = cells[column].upper()
        if (match := _DEGREES.fullmatch(text)) and (side := match[2] or "") in sides:
            text = "-" * (side == sides[1]) + (match[1] or match[3])
        if (number := parse_number(text)) is None or math.isnan(number):
            raise table.refusal(line, cells, column, "write decimal degrees, like -39.81")
        return number

    return Place(degrees(columns[0], "NS"), degrees(columns[1], "EW"))


def read_places(
    path: Path, origin: Place | None = None, rows_max: int = ROWS_MAX
) -> tuple[Table, list[tuple[int, list[str], Place]]]:
    """Each row's line, cells and place: `lat` and `lon` or, given an `origin`, `x_m` and `y_m`."""
    firsts = {*_LAT, *(_EAST if origin else ())}
    wanted = "lat and lon" + (", or x_m and y_m" if origin else "")
    table = read_table(
        path, lambda cells: not firsts.isdisjoint(map(simplify, cells)), wanted, rows_max
    )
    degrees, east, north = place_columns(table), table.column(*_EAST), table.column(*_NORTH)

    rows = []
    for line, cells in table.rows:
        if cells[0].lower() in _TOTALS and not cells[degrees[0] if degrees else east or 0]:
            continue
        if degrees:
            place = place_in(table, line, cells, degrees)
        elif origin and east is not None and north is not None:
            place = origin.moved(table.number(line, cells, east), table.number(line, cells, north))
        else:
            raise InputError(f"{path}: the header needs {wanted}")
        if abs(place.lat) > 90 or abs(place.lon) > 180:
            raise InputError(f"{path}:{line}: {place.lat}, {place.lon} is not on Earth; swap them?")
        rows.append((line, cells, place))
    if not rows:
        raise InputError(f"{path}: no places under the header")
    return table, rows


def read_sites(path: Path | str, origin: Place | None = None) -> list[Site]:
    """Places with distinct names, which are made up where the table has none."""
    path = Path(path)
    table, rows = read_places(path, origin, SITES_MAX)
    label = table.column("station", "name", "site", "node", "id")
    role, sites = table.optional("role"), dict[str, Site]()
    for line, cells, place in rows:
        name = (label is not None and cells[label]) or f"node-{len(sites) + 1:02}"
        if name in sites:
            raise InputError(f"{path}:{line}: '{name}' names two sites; rename one")
        kind = "" if role is None else folded(cells[role])
        if kind not in ("", "node", "drone", "robot"):
            raise InputError(f"{path}:{line}: the role is '{kind}'; write node, drone or robot")
        sites[name] = Site(name, place, kind in ("drone", "robot"))
    return list(sites.values())

"""When each road stops being safe: from sightings or a raster of the fire, and from closures."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from tocsin.agents.evacuation.roads import Array, Roads, nearest, plain_name, plane
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.logs.times import parse_time
from tocsin.runtime.rasters import open_raster
from tocsin.runtime.sites import PLACE_TITLES, place_columns, place_in, read_places
from tocsin.runtime.tables import at_most, read_lines, read_rows, read_table, simplify

FIRE_REACH_M = 100.0
CLOSURE_MAX_M = 200.0
CLOSURES_MAX = 10_000
RASTER_CELLS_MAX = 25_000_000
RASTER_SUFFIXES = {".asc", ".tif", ".tiff"}
_MINUTES = ("arrival_min", "arrival_minutes", "minutes", "time_min", "minute", "min")
_CLOCKS = ("from_hhmm", "hhmm", "arrival_time", "clock")
_TIME_WORDS = ("arrival", "after", "eta", "time", "timestamp", "datetime", "hours", "minutes")


def fire_on_roads(roads: Roads, places: Sequence[Place], times_s: Sequence[float]) -> Array:
    """For each link, the first time that fire is within 100 m of it."""
    samples_m, link = roads.samples
    reached_s = np.full(len(roads.tail), np.inf)
    near = KDTree(plane(samples_m)).query_ball_point(plane(roads.metres(places)), FIRE_REACH_M)
    for samples, time_s in zip(near, times_s, strict=True):
        np.minimum.at(reached_s, link[samples], time_s)
    return reached_s


def read_fire(path: Path, roads: Roads, start: str | None = None, crs: str | None = None) -> Array:
    """Seconds from the order until fire reaches each link. `start` is the order's clock time."""
    if RASTER_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
        places, times_s = _raster_cells(path, crs)
        times_s -= 60 * _minutes(start, "--start") if start else 0
    else:
        places, times_s = _sightings(path, start)
    if len(places) and nearest(roads.junctions_m, roads.metres(places))[0].min() > 100_000:
        raise InputError(f"{path}: the fire is over 100 km from every road; check its coordinates")
    return fire_on_roads(roads, places, times_s.tolist())


def _sightings(path: Path, start: str | None) -> tuple[list[Place], Array]:
    table, rows = read_places(path)
    when = table.optional("arrival_min", "time", *_MINUTES, *_CLOCKS, like=_TIME_WORDS)
    if (minutes := table.column(*_MINUTES)) is not None:
        times = [table.number(line, cells, minutes) for line, cells, _ in rows]
    elif when is not None and (dated := _dated_s([cells[when] for _, cells, _ in rows])):
        if not (order_s := parse_time(start) if start else min(dated)):
            raise InputError(f"--start {start}: {path} has dates, so write it as they are written")
        times = [(time_s - order_s) / 60 for time_s in dated]
    elif when is not None:
        compact = "hhmm" in simplify(table.header[when])  # Elsewhere, 120 may be minutes.
        times = [_minutes(cells[when], f"{path}:{line}", compact) for line, cells, _ in rows]
        times = _after_order(times, _minutes(start, "--start") if start else None)
    else:
        times = [0.0] * len(rows)
    return [place for _, _, place in rows], 60 * np.array(times)


def _dated_s(texts: list[str]) -> list[float] | None:
    times_s = [time_s for text in texts if (time_s := parse_time(text))]
    return times_s if len(times_s) == len(texts) else None


def _after_order(clocks: list[float], order: float | None) -> list[float]:
    """Minutes. The sightings may run through midnight: they begin after their longest pause."""
    rising = np.unique(clocks)
    first = float(rising[np.diff(rising, prepend=rising[-1] - 1440).argmax()])
    since = [(clock - first) % 1440 for clock in clocks]
    ordered = 0.0 if order is None else (order - first) % 1440
    if ordered > (max(since) + 1440) / 2:  # Nearer to the first, before it, than to the last.
        ordered -= 1440
    return [minutes - ordered for minutes in since]


def _minutes(text: str, where: str, compact: bool = True) -> float:
    """A spreadsheet drops the first zeros of a `compact` time, as of 0005."""
    padded = text.zfill(3) if compact and text else text
    match = re.fullmatch(r"(\d?\d)(:?)([0-5]\d)(?::\d\d)?\s?(?:([AP])\.?M\.?)?", padded.upper())
    if not match or int(match[1]) > 24 or not (compact or match[2]):
        raise InputError(f"{where}: cannot read '{text}' as a time; write it like 08:30")
    hours = int(match[1]) % 12 + 12 * (match[4] == "P") if match[4] else int(match[1])
    return 60 * hours + int(match[3])


def _raster_cells(path: Path, crs: str | None) -> tuple[list[Place], Array]:
    from rasterio.warp import transform

    with open_raster(path, RASTER_CELLS_MAX) as raster:
        if not (crs or raster.crs):
            raise InputError(f"{path}: names no projection; add --fire-crs, as EPSG:32613")
        minutes = raster.read(1, masked=True).astype(float).filled(np.nan)
        rows, columns = np.nonzero(minutes >= 0)
        lons, lats = transform(crs or raster.crs, "EPSG:4326", *raster.xy(rows, columns))
    if not ((np.abs(lats) <= 90) & (np.abs(lons) <= 360)).all():
        raise InputError(f"{path}: its cells are not on Earth; check its projection")
    return list(map(Place, lats, lons, strict=True)), 60 * minutes[rows, columns]


def read_closures(path: Path, roads: Roads) -> tuple[Array, Array]:
    """By link: when it closes, and a factor on its cost. Rows name a road, or a point on one."""
    unsafe_s, caution = np.full(len(roads.tail), np.inf), np.ones(len(roads.tail))
    titles = {"road", "name", "street", *PLACE_TITLES}

    def is_header(cells: list[str]) -> bool:
        return not titles.isdisjoint(map(simplify, cells))

    listed = list(at_most(path, read_rows(path, read_lines(path))[1], CLOSURES_MAX))
    if not any(is_header(cells) for _, cells in listed):  # A plain list of names.
        for line, cells in listed:
            for name in filter(None, cells):
                unsafe_s[links_named(roads, name, f"{path}:{line}")] = 0
        return unsafe_s, caution
    table = read_table(path, is_header, "road, or lat and lon")
    road, cost, after = (
        table.column("road", "name", "street"),
        table.optional("cost"),
        table.optional("after_min", "after_minutes", like=_TIME_WORDS),
    )
    point = place_columns(table)
    for line, cells in table.rows:
        if point and cells[point[0]]:
            links = links_at(roads, place_in(table, line, cells, point), f"{path}:{line}")
        else:
            links = links_named(roads, "" if road is None else cells[road], f"{path}:{line}")
        if cost is not None and cells[cost]:
            np.maximum.at(caution, links, table.number(line, cells, cost))
        else:
            minutes = table.number(line, cells, after) if after is not None and cells[after] else 0
            np.minimum.at(unsafe_s, links, 60 * minutes)
    return unsafe_s, caution


def links_at(roads: Roads, place: Place, where: str) -> list[int]:
    """The piece of road at a point, in both directions."""
    samples_m, link = roads.samples
    away_m = np.abs(samples_m - roads.metres([place]))
    if not away_m.min() <= CLOSURE_MAX_M:
        raise InputError(f"{where}: no road within {CLOSURE_MAX_M:g} m of that point")
    return list(np.unique(link[away_m <= away_m.min() + 0.5]).tolist())


def links_named(roads: Roads, name: str, where: str) -> list[int]:
    if (wanted := plain_name(name)) not in roads.named:
        hint = suggest(wanted, roads.named)
        raise InputError(
            f"{where}: no road is called '{name}'; {hint if len(hint) < 200 else 'check the map'}"
        )
    return list(roads.named[wanted])

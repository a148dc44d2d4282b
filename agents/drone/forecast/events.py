"""Past emergencies, from a table or one at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.logs.log import DateOrder
from tocsin.runtime.logs.times import is_spreadsheet_day, parse_time, parse_zone, spreadsheet_time
from tocsin.runtime.numerals import parse_number
from tocsin.runtime.sites import PLACE_TITLES, place_columns
from tocsin.runtime.tables import Table, folded, read_table, simplify

EVENTS_MAX = 3_000_000
TIMES_S = (0.0, 4.2e9)  # From 1970 to 2103.
ANY_KIND = "event"
_KIND_TITLES = ("category", "kind", "type", "call_type", "incident_type", "event_type", "title")
_ORDERS: tuple[DateOrder, ...] = ("mdy", "dmy")
_TIME_TITLES = ("time_local", "time_utc", "timestamp", "time_stamp", "datetime", "date_time")


class Event(NamedTuple):
    time_s: float
    place: Place
    kind: str = ANY_KIND


@dataclass(frozen=True)
class Events:
    """In order of time."""

    time_s: Array
    lat: Array
    lon: Array
    kind: NDArray[np.str_]

    @classmethod
    def of(cls, events: Sequence[Event]) -> Events:
        rows = np.array([(each.time_s, each.place.lat, each.place.lon) for each in events])
        rows, kinds = rows.reshape(-1, 3), np.array([each.kind[:40] for each in events], str)
        return cls(rows[:, 0], rows[:, 1], rows[:, 2], kinds).in_order()

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Events:
        return Events(self.time_s[which], self.lat[which], self.lon[which], self.kind[which])

    def __add__(self, other: Events) -> Events:
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Events(*map(np.concatenate, columns)).in_order()

    def in_order(self) -> Events:
        ordered = (np.diff(self.time_s) >= 0).all()
        return self if ordered else self[np.argsort(self.time_s, kind="stable")]

    def between(self, from_s: float, to_s: float) -> Events:
        """From the first time up to, but without, the second."""
        return self[slice(*np.searchsorted(self.time_s, (from_s, to_s)))]

    def of_kinds(self, kinds: Sequence[str]) -> Events:
        """All of them, if no kind is named."""
        wanted = list(map(folded, kinds))
        for kind in wanted:
            if len(self) and kind not in self.kind:
                raise InputError(
                    f"no event is of the kind '{kind}'; {suggest(kind, set(self.kind))}"
                )
        return self[np.isin(self.kind, wanted)] if wanted else self

    def event(self, index: int) -> Event:
        place = Place(float(self.lat[index]), float(self.lon[index]))
        return Event(float(self.time_s[index]), place, str(self.kind[index]))


class EventLog(NamedTuple):
    events: Events
    notes: list[str]  # What was left out.
    zone_known: bool  # Otherwise its times are on some local clock, read as if that were UTC.


def time_zone(name: str) -> tzinfo:
    if not (zone := parse_zone(name)):
        raise InputError(f"'{name}' is not a time zone; write one like America/Denver or -07:00")
    return zone


def clock_hours(times_s: Array, zone: tzinfo) -> Array:
    """Hours on the local clock since the first Monday of 1970."""
    hours, index = np.unique(times_s // 3600, return_inverse=True)
    offsets = (datetime.fromtimestamp(hour * 3600, zone).utcoffset() for hour in hours.tolist())
    offsets_s = np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])
    return np.asarray((times_s + offsets_s[index]) / 3600 - 96)


def read_events(
    path: Path | str, timezone: str | None = None, date_order: DateOrder | None = None
) -> EventLog:
    """A table with a time, `lat`, `lon` and perhaps a category.

    `timezone` is that of times that name none.
    """
    path, zone = Path(path), time_zone(timezone or "UTC")
    table = read_table(
        path,
        lambda cells: not PLACE_TITLES.isdisjoint(map(simplify, cells)),
        "time, lat and lon",
        EVENTS_MAX,
    )
    if not (place_at := place_columns(table)):
        raise InputError(f"{path}: the header needs lat and lon")
    time_at, kind_at = _time_columns(table), table.column(*_KIND_TITLES)
    lines, stamps, places, kinds = [], [], [], []
    for line, cells in table.rows:
        lines.append(line)
        stamps.append(" ".join([cells[column] for column in time_at]))
        places.append((parse_number(cells[place_at[0]]), parse_number(cells[place_at[1]])))
        kinds.append(ANY_KIND if kind_at is None else cells[kind_at])
    in_utc = "utc" in table.header[time_at[0]].lower()
    times_s = _times_s(path, stamps, UTC if in_utc else zone, date_order)
    lat, lon = np.array(places, np.float64).reshape(-1, 2).T
    # Dispatch systems write 0, 0 for a call that they could not place.
    placed = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    timed = (times_s > TIMES_S[0]) & (times_s < TIMES_S[1])
    notes = [
        f"{path}:{lines[bad.argmax()]}: left out {bad.sum():,} rows with no usable {what}"
        for bad, what in ((~placed, "place"), (~timed & placed, "time"))
        if bad.any()
    ]
    if 2 * (placed & timed).sum() <= len(lines):
        raise InputError("\n".join([*notes, f"{path}: too few rows have a time, lat and lon"]))
    # "Fire: GAS LEAK" is of the kind "fire".
    names = {kind: folded(kind.partition(":")[0].strip())[:40] or ANY_KIND for kind in set(kinds)}
    events = Events(times_s, lat, lon, np.array([names[kind] for kind in kinds], str))
    sample = stamps[timed.argmax()]
    readings = {parse_time(sample, o, time_zone(z)) for z in ("UTC", "+05:00") for o in _ORDERS}
    zoned = readings == {parse_time(sample, order) for order in _ORDERS} != {None}
    known = bool(timezone) or zoned or in_utc
    return EventLog(events[placed & timed].in_order(), notes, known)


def _time_columns(table: Table) -> list[int]:
    """One column, or a date and a time of day."""
    if (whole := table.column(*_TIME_TITLES)) is not None:
        return [whole]
    titles = [simplify(title) for title in table.header]
    dates = [at for at, title in enumerate(titles) if "date" in title.replace("update", "")]
    times = [at for at, title in enumerate(titles) if "time" in title and "zone" not in title]
    if dates and times and (apart := titles[dates[0]].replace("date", "time")) in titles:
        return list(dict.fromkeys([dates[0], titles.index(apart)]))
    others = [at for at, title in enumerate(titles) if title.endswith("_at") or title == "when"]
    if not (found := sorted(dates + times) or others):
        raise InputError(f"{table.path}: the header needs a column named time")
    return found[:1]


def _times_s(path: Path, stamps: list[str], zone: tzinfo, order: DateOrder | None) -> Array:
    def read(order: DateOrder | None) -> Array:
        return np.array([parse_time(stamp, order, zone) or math.nan for stamp in stamps])

    if stamps and is_spreadsheet_day(parse_number(stamps[0]) or 0):
        days = (parse_number(stamp) or 0 for stamp in stamps)
        return np.array(
            [spreadsheet_time(n, zone) if is_spreadsheet_day(n) else math.nan for n in days]
        )
    times_s = read(order or "mdy")
    if order or all(stamp[:4].isdigit() for stamp in stamps if stamp):
        return times_s
    day_first_s = read("dmy")
    lead = np.isnan(day_first_s).sum() - np.isnan(times_s).sum()
    if lead == 0 and not np.array_equal(times_s, day_first_s, equal_nan=True):
        raise InputError(f"{path}: its dates read day first or month first; give --date-order")
    return times_s if lead >= 0 else day_first_s

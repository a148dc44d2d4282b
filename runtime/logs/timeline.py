"""Find a log's time in its columns, and read it the one way that fits every row."""

import re
from array import array
from collections.abc import Callable, Sequence
from datetime import UTC
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.logs.clock_change import unfold
from tocsin.runtime.logs.log import DateOrder, LogOptions
from tocsin.runtime.logs.times import (
    is_spreadsheet_day,
    parse_time,
    parse_zone,
    spreadsheet_time,
    zone_named_in,
)
from tocsin.runtime.numerals import parse_number
from tocsin.runtime.tables import simplify

_TIME_TITLE = re.compile(
    r"(^|_)((utc|local|gmt)?_?(date_?time|time_?stamp|time|date)(utc|local)?|created|datum|zeit|"
    r"fecha|hora|heure|epoch|unix_?time|last_changed|last_seen)(_|$)|^(ts|t_s|utc|gmt|when|day)$"
)
_PARTS = ("yy(yy)?|yr|year", "mm|mo|mon|month", "dd|dy|day", "hh|hr|hour", "mm|mn|min|minute")
_PARTS_AND_SECOND = (*_PARTS, "ss|sec|second")
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.,]+)? ?([AP]M)?( ?[A-Z]{1,4})?", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")
ELAPSED_MAX_S = 1e8
MONTH_S = 27 * 86_400.0

type Reading = Callable[[str], float | None]


def is_time_title(title: str) -> bool:
    return bool(_TIME_TITLE.search(simplify(title)))


def part_titles(titles: Sequence[str]) -> list[str]:
    """The columns of a time that is split into year, month, day and so on."""
    found: list[str] = []
    for rule in _PARTS_AND_SECOND:
        fitting = [t for t in titles if t not in found and re.fullmatch(rule, simplify(t))]
        if not fitting:
            break
        found.append(fitting[0])
    return found if len(found) >= 3 else []


def is_stamp(text: str) -> bool:
    return any(parse_time(text, order) is not None for order in ("mdy", "dmy"))


def time_titles(path: Path, first: dict[str, str], options: LogOptions) -> list[str]:
    """The columns that together give the time, judged by their titles and the first row."""
    chosen = options.time_column if options.time_column in first or not options.of_several else None
    if chosen:
        if chosen not in first:
            raise InputError(f"{path}: no column '{chosen}'; {suggest(chosen, first)}")
        titled = [chosen]
    else:
        titled = sorted(filter(is_time_title, first), key=lambda t: not zone_named_in(t.upper()))
    dated = [
        title for title, cell in first.items() if is_stamp(cell) and parse_number(cell) is None
    ]
    stamps = [title for title in titled if is_stamp(first[title])] or ([] if chosen else dated)
    whole = [t for t in stamps if ":" in first[t] or (len(first[t]) > 8 and first[t][:9].isdigit())]
    if whole:
        return whole[:1]
    if stamps:
        clocks = [title for title, cell in first.items() if _CLOCK.fullmatch(cell)]
        zone = zone_named_in(stamps[0].upper())
        return stamps[:1] + sorted(clocks, key=lambda t: zone_named_in(t.upper()) != zone)[:1]
    return (not chosen and part_titles(list(first))) or titled[:1]


class Timeline:
    def __init__(
        self, path: Path, first: dict[str, str], preamble: str, options: LogOptions
    ) -> None:
        self.titles = time_titles(path, first, options)
        if not self.titles:
            raise InputError(f"{path}: found no time column; name it with --time-column")
        self.notes: list[str] = []
        self._path = path
        zone = zone_named_in(" ".join(self.titles).upper()) or zone_named_in(preamble)
        if options.timezone and not (zone := parse_zone(options.timezone)):
            raise InputError(
                f"--timezone {options.timezone}: write it like America/Denver or -07:00"
            )
        self._example = text = self.texts([[first[title]] for title in self.titles])[0]

        orders: list[DateOrder | None] = [options.date_order]
        if not options.date_order and (numeric := _NUMERIC_DATE.match(text)):
            orders = ["dmy"] if numeric[1] == "." else ["mdy", "dmy"]
        readings: list[Reading] = [partial(parse_time, order=o, zone=zone or UTC) for o in orders]
        number = None if is_stamp(text) else parse_number(text)
        if number is not None and is_spreadsheet_day(number):
            readings = [partial(_numeric, lambda days: spreadsheet_time(days, zone or UTC))]
            self.notes.append(f"'{text}' is taken as a spreadsheet's count of days")
        elif number is not None:
            readings = [partial(_numeric, float)]
            self.notes.append(f"'{self.titles[0]}' holds no dates, and is taken as seconds")
        elif not zone and any(_is_local(text, order) for order in orders):
            self.notes.append("the times name no zone, and are taken as UTC; see --timezone")
        by_clock = any(_is_local(text, order) for order in orders) or (
            number is not None and is_spreadsheet_day(number)
        )
        self._changing_zone = zone if by_clock and isinstance(zone, ZoneInfo) else None
        self._readings = {reading: array("d") for reading in readings}

    def texts(self, columns: Sequence[Sequence[str]]) -> Sequence[str]:
        if len(columns) == 1:
            return columns[0]
        if len(columns) == 2:
            return [" ".join(parts).strip() for parts in zip(*columns, strict=True)]
        rows = ((*parts, "0", "0", "0") for parts in zip(*columns, strict=True))
        return [
            "{}-{}-{} {}:{}:{}".format("19" * (len(year) == 2) + year, *rest)
            for year, *rest in rows
        ]

    def extend(self, lines: Sequence[int], texts: Sequence[str]) -> None:
        for reading, times_s in list(self._readings.items()):
            read = list(map(reading, texts))
            if None not in read:
                times_s.extend(read)  # type: ignore[arg-type]
                continue
            del self._readings[reading]
            if not self._readings:
                row = read.index(None)
                raise InputError(
                    f"{self._path}:{lines[row]}: cannot read '{texts[row]}' as a time; write it "
                    "like 2018-08-09T12:00:00Z, or see --time-column and --date-order"
                )

    def finish(self) -> NDArray[np.float64]:
        candidates = sorted((np.frombuffer(t) for t in self._readings.values()), key=np.ptp)
        best = candidates[0]
        if len(candidates) > 1 and not np.array_equal(best, candidates[1]):
            # Rows that run on through midnight settle it: the wrong way round, they jump a month.
            step_s, rival_step_s = (np.diff(np.sort(t)).max(initial=0) for t in candidates)
            if not step_s < 86_400 < MONTH_S < rival_step_s:
                raise InputError(
                    f"{self._path}: in '{self._example}' the day or the month may come first; "
                    "say which with --date-order dmy or --date-order mdy"
                )
        if self._changing_zone:
            unfold(best, self._changing_zone)
        return best


_OTHER_ZONE = parse_zone("+01:00") or UTC


def _is_local(text: str, order: DateOrder | None) -> bool:
    return parse_time(text, order) != parse_time(text, order, _OTHER_ZONE)


def _numeric(convert: Callable[[float], float], text: str) -> float | None:
    number = parse_number(text)
    if number is None or not 0 <= number < ELAPSED_MAX_S:
        return None
    try:
        return convert(number)
    except OverflowError:
        return None

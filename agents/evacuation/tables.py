"""Homes, exits, shelters and departure curves from CSV."""

import re
from pathlib import Path

from tocsin.agents.evacuation.town import Destination, Origin
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.numerals import GROUPED
from tocsin.runtime.sites import read_places
from tocsin.runtime.tables import Table, read_table, simplify

NAME_TITLES = ("name", "shelter", "exit", "road", "address", "node", "id")


def read_origins(path: Path | str) -> list[Origin]:
    table, rows = read_places(Path(path))
    name, language = table.column(*NAME_TITLES), table.optional("language", "languages")
    count = table.optional("households", "vehicles", "homes", "dwellings", "cars")
    return [
        Origin(
            _text(cells, name) or f"line {line}",
            place,
            1 if count is None else _whole(table, line, cells, count),
            _text(cells, language).casefold(),
        )
        for line, cells, place in rows
    ]


def read_destinations(path: Path | str) -> list[Destination]:
    """A row with a capacity is a shelter; one without is an exit."""
    table, rows = read_places(Path(path))
    name, capacity = table.column(*NAME_TITLES), table.optional("capacity")
    languages = table.optional("languages", "language")
    return [
        Destination(
            _text(cells, name) or f"line {line}",
            place,
            _whole(table, line, cells, capacity)
            if capacity is not None and cells[capacity]
            else None,
            frozenset(re.findall(r"[\w-]+", _text(cells, languages).casefold())),
        )
        for line, cells, place in rows
    ]


def read_departures(path: Path, curve: str | None = None) -> tuple[list[float], list[float]]:
    """Seconds or minutes after the order, and the share that has left by then."""

    def titled(cells: list[str], *words: str) -> int | None:
        return next(
            (i for i, c in enumerate(cells) if set(words) & set(simplify(c).split("_"))), None
        )

    table = read_table(
        path,
        lambda cells: len(cells) > 1 and titled(cells, "share") is not None,
        "minutes and share",
    )
    share, minutes = titled(table.header, "share"), titled(table.header, "minutes", "min")
    time = titled(table.header, "seconds", "s") if minutes is None else minutes
    if time is None or share is None:
        raise InputError(f"{path}: needs a column of minutes or seconds")
    curves: dict[str, list[tuple[float, float]]] = {}
    for line, cells in table.rows:
        seconds = table.number(line, cells, time) * (1 if minutes is None else 60)
        curves.setdefault(_text(cells, table.column("curve")), []).append(
            (seconds, table.number(line, cells, share))
        )
    if curve is None and len(curves) == 1:
        (curve,) = curves
    if curve not in curves:
        raise InputError(f"{path}: name its curve with --curve; {suggest(curve or '', curves)}")
    times_s, shares = map(list, zip(*sorted({(0.0, 0.0), *curves[curve]}), strict=True))
    if shares != sorted(shares) or shares[-1] != 1 or times_s[0] < 0:
        raise InputError(f"{path}: the share must rise from 0 to 1 as time goes on")
    return times_s, shares


def _text(cells: list[str], column: int | None) -> str:
    return "" if column is None else cells[column]


def _whole(table: Table, line: int, cells: list[str], column: int) -> int:
    """Rounded up, since nobody may be left out. `1.200` is more likely many than a fraction."""
    number = table.number(line, cells, column)
    if number % 1 and GROUPED.fullmatch(cells[column]):
        raise table.refusal(line, cells, column, "write it without a thousands mark")
    if not 0 <= number < 1e9:
        raise table.refusal(line, cells, column, "write a count, from 0 up")
    return int(-(-number // 1))

"""The shapes that logs come in, each turned into batches of titled columns of text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes
from tocsin.runtime.logs.timeline import is_stamp, is_time_title, part_titles
from tocsin.runtime.numerals import parse_number
from tocsin.runtime.tables import (
    PREAMBLE_MAX_LINES,
    SEPARATORS,
    Rows,
    find_table,
    read_lines,
    read_rows,
    simplify,
)

BATCH_ROWS = 5000
BATCH_CELLS = 2_000_000
JSON_MAX_BYTES = 100_000_000  # Of one document; with one on each line, there may be any number.
COLUMNS_MAX = 1000
_KEY = re.compile(r"[A-Za-z][\w. ]*")
_PAIR = re.compile(r"([A-Za-z][\w.]{0,63}) ?[=:] ?([-+]?[\d.]+\S*)")

type Records = Iterator[tuple[int, dict[str, str]]]  # Line numbers, and cells by title.


class Batch(NamedTuple):
    lines: Sequence[int]
    columns: dict[str, Sequence[str]]


class Layout(NamedTuple):
    batches: Iterator[Batch]
    preamble: str
    units: dict[str, str]  # From a row under the header.
    separator: str = ","


def open_layout(path: Path, time_column: str | None, errors: str = "replace") -> Layout:
    """Loggers write ° and µ in any code page. Where names matter, `errors` should be `strict`."""
    if {".json", ".jsonl", ".ndjson"} & set(map(str.lower, path.suffixes)):
        return Layout(_batches(_json_records(path)), "", {})
    separator, rows = read_rows(path, read_lines(path, errors), SEPARATORS + " ")
    head = list(islice(rows, PREAMBLE_MAX_LINES))
    header = _header([cells for _, cells in head], time_column)
    rows = chain(head, rows)
    if not header and (pairs := _paired(head, rows)):
        return Layout(_batches(pairs), "", {})

    wanted = "a time column and a reading; add one, or name the column with --time-column"
    table = find_table(path, separator, rows, lambda cells: cells is header, wanted)
    titles = _distinct(table.header)
    top = list(islice(table.rows, 3))
    notes = list(takewhile(lambda row: not _has_data(row[1]), top))
    units = dict(zip(titles, notes[0][1], strict=True)) if notes else {}
    batches = _columns(titles, chain(top[len(notes) :], table.rows))
    return Layout(batches, table.preamble, units, separator)


def _has_data(cells: list[str]) -> bool:
    numbers = map(parse_number, cells)
    return any(n is not None and n == n for n in numbers) or any(map(is_stamp, cells))


def _header(rows: list[list[str]], time_column: str | None) -> list[str] | None:
    """The titles over the data. Above them may be a title or settings, and below them units."""
    for number, cells in enumerate(rows):
        titled = any(map(is_time_title, cells)) or part_titles(cells) or time_column in cells
        if titled and sum(map(bool, cells)) > 1 and not any(map(is_stamp, cells)):
            data = next(filter(_has_data, rows[number + 1 : number + 5]), cells)
            texts = [cell for cell in data if _KEY.fullmatch(cell) and parse_number(cell) is None]
            settings = sum(map(bool, cells)) == 2 and data[0] in texts and data is not cells
            if not settings and len(data) < 2 * len(cells) - 1 + (len(cells) == 2):
                return cells
    for cells, below in pairwise(rows):
        if sum(map(bool, cells)) > 1 and not _has_data(cells) and any(map(is_stamp, below)):
            return cells
    return None


def _distinct(header: list[str]) -> list[str]:
    titles: dict[str, None] = {}
    for number, title in enumerate(header, start=1):
        title = " ".join(title.split())
        while title in titles or not title:
            title = f"{title} #{number}".strip()
        titles[title] = None
    return list(titles)


def _columns(titles: list[str], rows: Rows) -> Iterator[Batch]:
    while batch := list(islice(rows, min(BATCH_ROWS, BATCH_CELLS // len(titles)))):
        lines, cells = zip(*batch, strict=True)
        yield _widened(Batch(lines, dict(zip(titles, zip(*cells, strict=True), strict=True))))


def _widened(batch: Batch) -> Batch:
    """Where each row names its own parameter, each parameter gets a column."""
    titles = {simplify(title): title for title in batch.columns}
    name = next((titles[t] for t in ("parameter", "variable", "entity_id") if t in titles), None)
    value = next((titles[t] for t in ("value", "state") if t in titles), None)
    if name and value:
        names, values = batch.columns.pop(name), batch.columns.pop(value)
        if unit := titles.get("unit") or titles.get("units"):
            names = [f"{n} ({u})" for n, u in zip(names, batch.columns.pop(unit), strict=True)]
        for wanted in list(dict.fromkeys(names))[: COLUMNS_MAX + 1]:
            pairs = zip(names, values, strict=True)
            batch.columns[wanted] = [cell if each == wanted else "" for each, cell in pairs]
    return batch


def _paired(head: list[tuple[int, list[str]]], rows: Rows) -> Records | None:
    # A checksum such as `b6` looks like a name, but does not come back.
    counts = Counter(key for _, cells in head for key in _pairs(cells))
    keys = [key for key, count in counts.items() if 10 * count >= len(head)][: COLUMNS_MAX + 2]
    if len(keys) < 2:
        return None
    records = ((line, _pairs(cells)) for line, cells in rows)
    return ((line, {key: r.get(key, "") for key in keys}) for line, r in records if r)


def _pairs(cells: list[str]) -> dict[str, str]:
    """A row with no header, that names each reading just before it."""
    record = dict(pair for cell in cells for pair in _PAIR.findall(cell) if not is_stamp(cell))
    for key, value in pairwise(cells):
        if _KEY.fullmatch(key) and parse_number(key) is None and parse_number(value) is not None:
            record[key] = value
    stamps = filter(is_stamp, (*cells[:3], " ".join(cells[:2])))
    stamp = max(stamps, key=len, default=None)
    return {**record, "time": stamp} if stamp else {}


def _json_records(path: Path) -> Records:
    """One object, a list of them, one on each line, or `fields` with rows of `data`."""
    lines = read_lines(path, "replace", JSON_MAX_BYTES)
    first = next(lines, "")
    one_a_line = first.startswith("{") and first.rstrip().endswith("}")
    documents = chain([first], lines) if one_a_line else [_whole(path)]
    for line, text in enumerate(documents, start=1):
        try:
            for record in _objects(msgspec.json.decode(text)) if text.strip() else ():
                yield line, {str(key): str(value) for key, value in record.items()}
        except (
            msgspec.DecodeError,
            RecursionError,
            AttributeError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(f"{path}:{line}: not JSON objects of readings: {error}") from None


def _whole(path: Path) -> str:
    return read_bytes(path, JSON_MAX_BYTES, "a JSON document").decode("utf-8-sig", "replace")


def _objects(document: Any) -> Iterable[Any]:
    if isinstance(document, list):
        return document
    if "fields" in document and "data" in document:
        return (dict(zip(document["fields"], row, strict=True)) for row in document["data"])
    inner = (v for v in document.values() if v and isinstance(v, list) and isinstance(v[0], dict))
    return next(inner, [document])


def _batches(records: Records) -> Iterator[Batch]:
    while batch := list(islice(records, BATCH_ROWS)):
        titles = islice(dict.fromkeys(t for _, record in batch for t in record), COLUMNS_MAX + 1)
        columns: dict[str, Sequence[str]] = {t: [r.get(t, "") for _, r in batch] for t in titles}
        yield _widened(Batch([line for line, _ in batch], columns))

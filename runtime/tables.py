"""Delimited text as people and spreadsheets save it: any separator, titles, empty rows, gzip."""

import csv
import gzip
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from tocsin.runtime.errors import InputError

PREAMBLE_MAX_LINES = 100
SEPARATORS = ",;\t|"
MISSING = frozenset({"", "-", "--", "na", "n/a", "nan", "null", "none", "#n/a"})


@dataclass
class Table:
    path: Path
    header: list[str]
    preamble: str  # The lines above the header.
    rows: Iterator[tuple[int, list[str]]]  # Line number and cells, as wide as the header.

    def column(self, *names: str) -> int | None:
        """The first column with one of these names, whatever its case and punctuation."""
        simple = [simplify(name) for name in self.header]
        return next((simple.index(name) for name in names if name in simple), None)

    def number(self, line: int, cells: list[str], column: int) -> float:
        """A cell that must hold a number."""
        value = parse_number(cells[column])
        if value is None or math.isnan(value):
            name = self.header[column]
            raise InputError(f"{self.path}:{line}: {name} is '{cells[column]}'; write a number")
        return value


def simplify(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")


def parse_number(text: str) -> float | None:
    """NaN for a missing value, None for text. A lone comma is a decimal comma."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan if text.lower() in MISSING else None
    return value if math.isfinite(value) else math.nan


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """Open `path` at the first row that `is_header` accepts; `wanted` describes such a row."""
    lines = _lines(path)
    head = list(islice(lines, PREAMBLE_MAX_LINES))
    separator = _separator(head)
    rows = _rows(path, chain(head, lines), separator)
    for line, cells in rows:
        if is_header(cells):
            return Table(path, cells, "".join(head[: line - 1]), _fitted(path, rows, cells))
        if line > PREAMBLE_MAX_LINES:
            break
    raise InputError(f"{path}: found no header row with {wanted}")


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _separator(lines: list[str]) -> str:
    """The one that splits most lines into equally many cells. A comma may be a decimal mark."""

    def merit(separator: str) -> tuple[int, bool]:
        unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
        widths = Counter(filter(None, (line.count(separator) for line in unquoted)))
        return max(widths.values(), default=0), separator != ","

    best = max(SEPARATORS, key=merit)
    return best if merit(best)[0] else ","


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None


def _fitted(
    path: Path, rows: Iterator[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under a header of {width}; "
                "put quotes around a value that holds the separator"
            )
        if cells != header:  # Joined exports repeat it.
            yield line, cells[:width] + [""] * (width - len(cells))

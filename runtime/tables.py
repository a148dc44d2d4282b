"""Delimited text as people and spreadsheets save it: any separator, titles, empty rows, gzip."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import opened
from tocsin.runtime.numerals import GROUPED, parse_amount, parse_number, shown_mark

PREAMBLE_MAX_LINES = 100
LINE_MAX_CHARACTERS = 1_000_000
SAMPLE_ROWS = 200  # They show the decimal mark.
WIDTH_MAX = 20_000  # A spreadsheet may save all its 16,384 columns.
CELLS_MAX = 100_000_000
ROWS_MAX = 1_000_000
NOT_UTF8 = "not UTF-8 text; save it as 'CSV UTF-8'"
SEPARATORS = ",;\t|"
_SMALL_DIGITS = str.maketrans("₀₁₂₅²³", "012523")
_FILLERS = frozenset({"number", "no", "num", "n", "of", "total", "count", "max", "maximum"})

type Rows = Iterator[tuple[int, list[str]]]  # Line numbers and cells.


@dataclass
class Table:
    path: Path
    header: list[str]
    preamble: str  # The lines above the header.
    rows: Rows  # As wide as the header.
    separator: str
    decimal_mark: str | None = None

    def column(self, *names: str) -> int | None:
        """The first column with one of these names, whatever its case and punctuation."""
        simple = [simplify(name) for name in self.header]
        return next((simple.index(name) for name in names if name in simple), None)

    def optional(self, *names: str, like: Iterable[str] = ()) -> int | None:
        """For a column whose absence has a meaning, so that a near miss must not pass for that."""
        if (exact := self.column(*names)) is not None:
            return exact
        titles = [[w for w in simplify(t).split("_") if w not in _FILLERS] for t in self.header]
        for column, words in enumerate(titles):
            if "_".join(words) in names:
                return column
        for title, words in zip(self.header, titles, strict=True):
            misspelt = get_close_matches(names[0], ["_".join(words)], cutoff=0.85)
            if misspelt or not {*names, *like}.isdisjoint(words):
                raise InputError(
                    f"{self.path}: the column '{title}' would not be read; "
                    f"title it {' or '.join(names[:2])} or, if it is something else, remove it"
                )
        return None

    def number(self, line: int, cells: list[str], column: int) -> float:
        """A cell that must hold a number. It may repeat its title's unit, or be a percentage."""
        cell, title = cells[column], self.header[column]
        grouped = not self.decimal_mark and GROUPED.fullmatch(cell.partition(" ")[0])
        if grouped and (grouped[1] == "," or self.separator == ";"):
            fix = "write it without a thousands mark, and not with three decimals"
            raise self.refusal(line, cells, column, fix)
        value, unit = parse_amount(cell, self.decimal_mark or ".")
        known_unit = unit in ("", "%") or unit.lower() in simplify(title).split("_")
        if value is None or not math.isfinite(value) or not known_unit:
            raise self.refusal(line, cells, column, "write a number")
        return value / 100 if unit == "%" else value

    def refusal(self, line: int, cells: list[str], column: int, fix: str) -> InputError:
        return InputError(f"{self.path}:{line}: {self.header[column]} is '{cells[column]}'; {fix}")


def simplify(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower().translate(_SMALL_DIGITS)).strip("_")


def folded(name: str) -> str:
    """`Café`, `café` and `café.` are one name, however the accent is stored."""
    return normalize("NFKC", name).casefold().rstrip(".")


def read_table(
    path: Path, is_header: Callable[[list[str]], bool], wanted: str, rows_max: int = ROWS_MAX
) -> Table:
    """Open `path` at the first row that `is_header` accepts; `wanted` describes such a row."""
    table = find_table(path, *read_rows(path, read_lines(path)), is_header, wanted)
    rows = at_most(path, table.rows, min(rows_max, CELLS_MAX // len(table.header)))
    sample = list(islice(rows, SAMPLE_ROWS))
    table.rows = chain(sample, rows)
    table.decimal_mark = shown_mark({cell for _, cells in sample for cell in cells})[0]
    return table


def at_most(path: Path, rows: Rows, rows_max: int = ROWS_MAX) -> Rows:
    yield from islice(rows, rows_max)
    if next(rows, None):
        raise InputError(f"{path}: over {rows_max:,} rows; keep those that you need")


def find_table(
    path: Path, separator: str, rows: Rows, is_header: Callable[[list[str]], bool], wanted: str
) -> Table:
    preamble = ""
    for _, cells in islice(rows, PREAMBLE_MAX_LINES):
        if is_header(cells):
            return Table(path, cells, preamble, _fitted(path, rows, cells), separator)
        preamble += " ".join(cells) + "\n"
    raise InputError(f"{path}: found no header row with {wanted}")


def read_lines(
    path: Path, errors: str = "strict", max_characters: int = LINE_MAX_CHARACTERS
) -> Iterator[str]:
    try:
        with opened(path) as file, TextIOWrapper(file, "utf-8-sig", errors, newline="") as text:
            for number, line in enumerate(iter(lambda: text.readline(max_characters), "")):
                if not number and "\0" in line:  # UTF-16 can pass for UTF-8.
                    raise UnicodeError
                if len(line) == max_characters:
                    raise InputError(f"{path}: has a line of over {len(line):,} characters")
                yield line
    except UnicodeError:
        raise InputError(f"{path}: {NOT_UTF8}") from None


def read_rows(path: Path, lines: Iterator[str], separators: str = SEPARATORS) -> tuple[str, Rows]:
    """The separator, and the rows that are not empty."""
    head = list(islice(lines, PREAMBLE_MAX_LINES))
    separator = _separator(head, separators)
    return separator, _split(path, chain(head, lines), separator)


def _split(path: Path, lines: Iterator[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(row) > WIDTH_MAX:
                raise csv.Error(f"over {WIDTH_MAX:,} cells in a row")
            cells = list(map(str.strip, row))
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None


def _separator(lines: list[str], separators: str) -> str:
    """The one that splits most lines into equally many cells. A comma may be a decimal mark."""
    unquoted = [re.sub(r'"[^"]*"| +', lambda m: m[0][0], line.strip(" \r\n")) for line in lines]

    def merit(separator: str) -> tuple[float, bool]:
        widths = Counter(filter(None, (line.count(separator) for line in unquoted)))
        # Times and names hold spaces too, so those must win clearly.
        return max(widths.values(), default=0) / (3 if separator == " " else 1), separator != ","

    best = max(separators, key=merit)
    return best if merit(best)[0] else ","


def _fitted(path: Path, rows: Rows, header: list[str]) -> Rows:
    width = len(header)
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) == 1 and cells[0].startswith("# "):
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{path}:{line}: {len(cells)} cells under a header of {width}; "
                    "put quotes around a value that holds the separator"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:  # Joined exports repeat it.
            yield line, cells


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        cells = (
            [as_text(c) if isinstance(c, str) else c for c in r] for r in chain([header], rows)
        )
        csv.writer(file, lineterminator="\n").writerows(cells)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless it is a number."""
    return f"'{cell}" if cell.startswith(tuple("=+-@")) and parse_number(cell) is None else cell

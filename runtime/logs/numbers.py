"""Columns of text to numbers, whichever mark the file uses for decimals."""

import math
import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from tocsin.runtime.errors import InputError
from tocsin.runtime.tables import MISSING

_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # As spreadsheets may write it.
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+)?)([%°µμa-zA-Z][^\d.]{0,6}[23]?)")
_SPACING = dict.fromkeys(map(ord, " \u00a0\u202f'"), "") | {ord("−"): "-"}
_TO_PLAIN = {".": _SPACING | {ord(","): ""}, ",": _SPACING | {ord("."): "", ord(","): "."}}


def decimal_mark(path: Path, cells: Iterable[str]) -> str | None:
    """None while no cell shows it."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if _NUMBER.fullmatch(cell) and (marks := re.findall("[.,]", cell)):
            if not _GROUPED.fullmatch(cell):
                votes[marks[-1]] += 1
            elif marks[0] == ",":
                doubtful = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful:
        raise InputError(
            f"{path}: the comma in '{doubtful}' may mark decimals or thousands; "
            "give the decimal mark with --decimal , or --decimal ."
        )
    return None


class Numbers:
    """One column, four bytes a row by default."""

    def __init__(self, typecode: Literal["f", "d"] = "f") -> None:
        self.values = array(typecode)
        self.unit = ""  # Where the cells carry one.
        self.unreadable = 0
        self.first_unreadable = (0, "")  # Line and text.

    def pad(self, rows: int) -> None:
        self.values.extend(array(self.values.typecode, [math.nan]) * (rows - len(self.values)))

    def extend(self, lines: Sequence[int], cells: Sequence[str], mark: str | None) -> None:
        if mark != ",":
            try:
                return self.values.extend(array(self.values.typecode, map(float, cells)))
            except ValueError:
                pass
        read = {cell: self._read(cell, mark or ".") for cell in dict.fromkeys(cells)}
        numbers = [read[cell] for cell in cells]
        if None in read.values():
            if not self.unreadable:
                row = numbers.index(None)
                self.first_unreadable = (lines[row], cells[row])
            self.unreadable += numbers.count(None)
        return self.values.extend(math.nan if number is None else number for number in numbers)

    def _read(self, cell: str, mark: str) -> float | None:
        cell = unicodedata.normalize("NFKC", cell)
        if negative := _NEGATIVE.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        other = "," if mark == "." else "."
        if other in cell and mark not in cell and not _GROUPED.match(cell):
            mark = other  # It cannot be grouping, so the file mixes its marks.
        text = cell.translate(_TO_PLAIN[mark])
        try:
            return float(text)
        except ValueError:
            if (match := _WITH_UNIT.fullmatch(text)) and self.unit in ("", match[2]):
                self.unit = match[2]
                return float(match[1])
            return math.nan if cell.lower() in MISSING or cell == "MM" else None

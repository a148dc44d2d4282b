"""Columns of text to numbers, whichever mark the file uses for decimals."""

import math
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from tocsin.runtime.errors import InputError
from tocsin.runtime.numerals import parse_amount, shown_mark


def decimal_mark(path: Path, cells: Iterable[str]) -> str | None:
    """None while no cell shows it."""
    mark, doubtful = shown_mark(cells)
    if doubtful and not mark:
        raise InputError(
            f"{path}: the comma in '{doubtful}' may mark decimals or thousands; "
            "give the decimal mark with --decimal , or --decimal ."
        )
    return mark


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
        number, unit = parse_amount(cell, mark)
        self.unit = self.unit or unit
        return number if unit in ("", self.unit) else None

"""Numbers as people write them, with either mark for decimals."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "-", "--", "na", "n/a", "nan", "null", "none", "#n/a"})
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?!\d)")  # Or it has three decimals.
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # As spreadsheets may write it.
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+)?)([%°µμa-zA-Z][^\d.]{0,6}[23]?)")
_SPACING = dict.fromkeys(map(ord, " \u00a0\u202f'"), "") | {ord("−"): "-"}
_TO_PLAIN = {".": _SPACING | {ord(","): ""}, ",": _SPACING | {ord("."): "", ord(","): "."}}


def parse_number(text: str) -> float | None:
    """NaN for a missing value, None for text. A lone comma is a decimal comma."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan if text.lower() in MISSING else None
    return value if math.isfinite(value) else math.nan


def shown_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The decimal mark, if the cells show it, and one whose comma may mark thousands."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if _NUMBER.fullmatch(cell) and (marks := re.findall("[.,]", cell)):
            if not GROUPED.fullmatch(cell):
                votes[marks[-1]] += 1
            elif marks[0] == ",":
                doubtful = cell
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, doubtful


def parse_amount(cell: str, mark: str) -> tuple[float | None, str]:
    """A number that may have its thousands marked, and any unit after it. None is for text."""
    cell = unicodedata.normalize("NFKC", cell)
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    other = "," if mark == "." else "."
    if other in cell and mark not in cell and not GROUPED.match(cell):
        mark = other  # It cannot be grouping, so the file mixes its marks.
    text = cell.translate(_TO_PLAIN[mark])
    try:
        return float(text), ""
    except ValueError:
        if match := _WITH_UNIT.fullmatch(text):
            return float(match[1]), match[2]
        return math.nan if cell.lower() in MISSING or cell == "MM" else None, ""

"""Read a sensor log into arrays, in time order and in Tocsin's units."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.errors import InputError
from tocsin.runtime.logs.columns import identify
from tocsin.runtime.logs.times import parse_time
from tocsin.runtime.messages import Channel
from tocsin.runtime.tables import parse_number, read_table, simplify

_TIME_WORDS = ("time", "timestamp", "datetime", "date", "created", "utc")


@dataclass(frozen=True)
class Log:
    channels: list[Channel]
    times_s: NDArray[np.float64]  # Unix time.
    values: NDArray[np.float64]  # A row for each time, a column for each channel; NaN is missing.


def read_log(path: Path) -> Log:
    table = read_table(path, _is_header, "a time column and a reading")
    time_column = next(i for i, title in enumerate(table.header) if _is_time(title))
    others = [i for i in range(len(table.header)) if i != time_column]
    times_s, numbers = array("d"), array("d")
    for line, cells in table.rows:
        time_s = parse_time(cells[time_column])
        if time_s is None:
            raise InputError(
                f"{path}:{line}: cannot read '{cells[time_column]}' as a time; "
                "write it like 2018-08-09T12:00:00Z"
            )
        times_s.append(time_s)
        for column in others:
            number = parse_number(cells[column])
            numbers.append(math.nan if number is None else number)

    values = np.frombuffer(numbers).reshape(len(times_s), len(others))
    numeric = np.flatnonzero(~np.isnan(values).all(axis=0))
    if not len(numeric):
        raise InputError(f"{path}: no readings under the header")
    columns = [identify(table.header[others[i]]) for i in numeric]
    order = np.argsort(times_s, kind="stable")
    values = values[np.ix_(order, numeric)]
    values *= [column.scale for column in columns]
    values += [column.offset for column in columns]
    return Log([column.channel for column in columns], np.frombuffer(times_s)[order], values)


def _is_time(title: str) -> bool:
    return simplify(title).partition("_")[0] in _TIME_WORDS


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(map(_is_time, cells))

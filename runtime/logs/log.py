"""A log in memory, and how several make up the records of sites."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.messages import Channel

type DateOrder = Literal["mdy", "dmy", "ymd"]


@dataclass(frozen=True)
class LogOptions:
    """Settles what a file leaves open."""

    time_column: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None  # For times that name none, as in America/Denver or -07:00.
    decimal: Literal[".", ","] | None = None
    units: Mapping[str, str] = field(default_factory=dict)  # By column title.
    quantities: Mapping[str, str] = field(default_factory=dict)  # Also `unknown` or `ignore`.
    of_several: bool = False  # They serve several files, so each may lack a column that they name.


@dataclass(frozen=True)
class Log:
    channels: list[Channel]
    times_s: NDArray[np.float64]  # Unix time, in order. A time may repeat.
    values: NDArray[np.float32]  # A row for each time, a column for each channel; NaN is missing.
    name: str = "log"
    notes: tuple[str, ...] = ()  # What was assumed or left out, and the option that changes it.
    sites: tuple[str, ...] = ()  # Where the file has a column of them.
    site_of_row: NDArray[np.int32] | None = None  # None if there is only one.


def by_site(logs: Iterable[Log]) -> list[Log]:
    """One log for each site: a file of many is split, and files that continue another join it."""
    sites: list[list[Log]] = []
    for log in sorted((part for each in logs for part in _split(each)), key=lambda p: p.times_s[0]):
        earlier = next((parts for parts in sites if _continues(parts[-1], log)), None)
        earlier.append(log) if earlier else sites.append([log])
    return [parts[0] if len(parts) == 1 else _joined(parts) for parts in sites]


def _split(log: Log) -> Iterator[Log]:
    if log.site_of_row is None:
        yield log
        return
    order = np.argsort(log.site_of_row, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(log.site_of_row))[:-1])
    for site, rows in zip(log.sites, groups, strict=True):
        yield Log(log.channels, log.times_s[rows], log.values[rows], site, sites=(site,))


def _keys(log: Log) -> list[str]:
    """Titles change over the years, so a quantity that a log has once is known by that."""
    quantities = [channel.quantity for channel in log.channels]
    return [
        c.quantity if c.quantity and quantities.count(c.quantity) == 1 else c.name
        for c in log.channels
    ]


def _continues(earlier: Log, later: Log) -> bool:
    """Mostly the same channels and, where the times overlap, the same readings."""
    before, after = _keys(earlier), _keys(later)
    common = [key for key in before if key in after]
    if earlier.sites != later.sites or 2 * len(common) <= max(len(before), len(after)):
        return False
    if later.times_s[0] > earlier.times_s[-1]:
        return True
    _, old_rows, new_rows = np.intersect1d(earlier.times_s, later.times_s, return_indices=True)
    old = earlier.values[old_rows][:, [before.index(key) for key in common]]
    new = later.values[new_rows][:, [after.index(key) for key in common]]
    return bool(len(old)) and np.array_equal(old, new, equal_nan=True)


def _joined(parts: list[Log]) -> Log:
    channels = {key: c for log in parts for key, c in zip(_keys(log), log.channels, strict=True)}
    places = list(channels)
    times_s = np.concatenate([log.times_s for log in parts])
    values = np.full((len(times_s), len(places)), np.nan, np.float32)
    row = 0
    for log in parts:
        values[row : row + len(log.times_s), [places.index(key) for key in _keys(log)]] = log.values
        row += len(log.times_s)
    order = np.argsort(times_s, kind="stable")
    first = parts[0]
    name = first.name if first.sites else f"{first.name} and {len(parts) - 1} more"
    return Log(list(channels.values()), times_s[order], values[order], name, sites=first.sites)

"""Exact mining of frequent sequences, for many patterns in each array operation.

A match is a row: the pattern, the event that it began at, and a window of events that may come
next. One round counts every event in every window, and the frequent extensions become the next
rows. With no gap limit, the events that survived a round are the only ones that can matter to its
children, so the windows shrink as they do in PrefixSpan.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.models.patterns.events import Events
from tocsin.runtime.errors import InputError

PATTERNS_MAX = 100_000
LENGTH_MAX = 100
CELLS_MAX = 400_000_000  # Events looked at, in all: some seconds of work.
ROUND_CELLS_MAX = 20_000_000  # For one pattern: about a gigabyte.
BATCH_CELLS = 150_000  # Enough to outweigh the cost of a round, and few enough to stay in cache.
BATCH_COUNTERS = 1 << 16
LATER_SHARE = 0.3

type Ints = NDArray[np.intp]


@dataclass(frozen=True)
class Mined:
    """Parallel lists, one place for each pattern. A pattern comes after its prefix."""

    items: list[tuple[int, ...]]
    prefix: Ints  # The place of the pattern without its last item, or -1.
    support: Ints
    later_support: Ints  # In the last 30% of the data.
    duration_mean: NDArray[np.float64]  # Of the match that ends first, in each supporter.
    duration_variance: NDArray[np.float64]
    duration_max: NDArray[np.float64]


class _Rows(NamedTuple):
    """Ordered by pattern, and then by event."""

    pattern: Ints  # Counted from `first_pattern`.
    began: Ints
    start: Ints  # The window, in `pool`.
    stop: Ints
    pool: Ints  # Events.
    first_pattern: int


def mine(
    events: Events,
    min_count: int,
    max_gap: float = math.inf,
    max_length: int | None = None,
    patterns_max: int = PATTERNS_MAX,
) -> Mined:
    """Every pattern with at least `min_count` support, and at most `max_gap` between its events."""
    return _Miner(events, min_count, max_gap, max_length or len(events.items), patterns_max).run()


class _Miner:
    def __init__(
        self, events: Events, min_count: int, max_gap: float, max_length: int, patterns_max: int
    ) -> None:
        self._min_count, self._max_length, self._patterns_max = min_count, max_length, patterns_max
        self._cells = 0
        self._patterns: list[tuple[int, ...]] = []
        self._measures: list[tuple[np.ndarray, ...]] = []

        # Rare items can go at once: the times that the gap is measured in stay as they were.
        # In a stream none is too rare, since one event may follow many.
        least = 1 if events.sequences is None else min_count
        common = np.bincount(events.items, minlength=1) >= least
        kept = np.flatnonzero(common[events.items])
        self._labels = np.flatnonzero(common)
        self._item = (np.cumsum(common) - 1)[events.items[kept]]
        self._time = events.times[kept]
        self._later_from = np.searchsorted(kept, _later_from(events))
        self._everything = np.arange(len(kept))
        self._owner = self._everything if events.sequences is None else events.sequences[kept]

        sequence = np.zeros(len(kept), np.int32) if events.sequences is None else self._owner
        self._windowed = events.timed or max_gap < math.inf
        if self._windowed:
            # Complex numbers sort by their real part, and then by the imaginary one.
            clock, gap = sequence + 1j * self._time, min(max_gap, 1e18)
            self._start = (
                np.searchsorted(clock, clock, "right")
                if events.timed
                else np.arange(1, len(kept) + 1)
            )
            self._stop = np.searchsorted(clock, clock + 1j * gap, "right")
        else:
            self._stop = np.cumsum(np.bincount(sequence))[sequence]

    def run(self) -> Mined:
        everything = self._everything
        stop = everything if self._windowed else self._stop
        pending = [self._grow(self._item, everything, everything, stop, -1, 1)]
        while pending:
            rows = next(pending[-1], None)
            if rows is None:
                pending.pop()
            else:
                pending.append(self._extend(rows))
        return Mined(self._patterns, *map(np.concatenate, zip(*self._measures, strict=True)))

    def _extend(self, rows: _Rows) -> Iterator[_Rows]:
        lengths = rows.stop - rows.start
        ends = np.cumsum(lengths)
        self._cells += int(ends[-1])
        if self._cells > CELLS_MAX or ends[-1] > ROUND_CELLS_MAX:
            raise self._refusal("the search is too large")
        row = np.repeat(np.arange(len(lengths)), lengths)
        at = rows.pool.take(np.arange(ends[-1]) + (rows.stop - ends).take(row))
        key = (rows.pattern * len(self._labels)).take(row) + self._item.take(at)
        hopeful = np.flatnonzero((np.bincount(key, minlength=1) >= self._min_count).take(key))
        row = row[hopeful]
        stop = row if self._windowed else np.cumsum(np.bincount(row, minlength=1))[row]
        width = int(rows.pattern[-1]) + 1
        return self._grow(
            key[hopeful], at[hopeful], rows.began[row], stop, rows.first_pattern, width
        )

    def _grow(
        self, key: Ints, pool: Ints, began: Ints, stop: Ints, first_prefix: int, width: int
    ) -> Iterator[_Rows]:
        """Record the extensions that are frequent. `key` is each cell's prefix and item."""
        small = width * len(self._labels) <= 1 << 16  # numpy sorts 16 bits in linear time.
        order = np.argsort(key.astype(np.uint16) if small else key, kind="stable")
        key, began = key[order], began[order]
        owner = self._owner[began]
        opens = np.ones(len(key), bool)
        opens[1:] = key[1:] != key[:-1]
        supports = opens.copy()
        supports[1:] |= owner[1:] != owner[:-1]

        firsts = np.flatnonzero(supports)
        edges = np.flatnonzero(opens[firsts])
        support = np.diff(edges, append=len(firsts))
        frequent = support >= self._min_count
        first_pattern = len(self._patterns)
        self._record(key[firsts[edges[frequent]]], first_prefix)
        spans = self._time[pool[order[firsts]]] - self._time[began[firsts]]
        self._measure(spans, began[firsts] >= self._later_from, edges, support, frequent)
        if not frequent.any() or len(self._patterns[-1]) >= self._max_length:
            return iter(())

        # With no gap a sequence's first match leaves most room; with one, any may lead on.
        number = np.where(frequent, np.cumsum(frequent) - 1, -1)
        pattern = number[np.cumsum(opens) - 1] if self._windowed else np.repeat(number, support)
        chosen = np.flatnonzero(pattern >= 0)
        pattern, chosen = pattern[chosen], chosen if self._windowed else firsts[chosen]
        cell = order[chosen]
        if not self._windowed:
            return _batched(
                _Rows(pattern, began[chosen], cell + 1, stop[cell], pool, first_pattern),
                len(self._labels),
            )
        start, stop = self._start[pool[cell]], self._stop[pool[cell]]
        # Where windows of one supporter overlap, the later match takes the events: it is tighter.
        rivals = np.flatnonzero(~supports[chosen][1:])
        stop[rivals] = np.minimum(stop[rivals], start[rivals + 1])
        rows = _Rows(pattern, began[chosen], start, stop, self._everything, first_pattern)
        return _batched(rows, len(self._labels))

    def _record(self, keys: Ints, first_prefix: int) -> None:
        prefix, item = np.divmod(keys, max(len(self._labels), 1))
        self._prefixes = prefix + first_prefix
        patterns, labels = self._patterns, self._labels[item].tolist()
        if first_prefix < 0:
            patterns += [(label,) for label in labels]
        else:
            pairs = zip(self._prefixes.tolist(), labels, strict=True)
            patterns += [(*patterns[place], label) for place, label in pairs]
        if len(patterns) > self._patterns_max:
            raise self._refusal(f"there are over {self._patterns_max:,} patterns")
        if labels and len(patterns[-1]) > LENGTH_MAX:
            raise self._refusal(f"patterns grow past {LENGTH_MAX} events")

    def _measure(
        self,
        spans: np.ndarray,
        is_later: np.ndarray,
        edges: Ints,
        support: Ints,
        frequent: np.ndarray,
    ) -> None:
        total, squares, later = (
            np.add.reduceat(values, edges)[frequent]
            for values in (spans, spans * spans, is_later.astype(np.intp))
        )
        longest = np.maximum.reduceat(spans, edges)[frequent]
        support = support[frequent]
        mean = total / support
        variance = np.maximum(squares / support - mean * mean, 0.0)
        self._measures.append((self._prefixes, support, later, mean, variance, longest))

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"at a support of {self._min_count}, {what}; raise --min-count, or set a smaller "
            "--max-gap or --max-length"
        )


def _batched(rows: _Rows, item_count: int) -> Iterator[_Rows]:
    """Whole patterns at a time, so that memory stays bounded however many there are."""
    cells = np.cumsum(np.bincount(rows.pattern, rows.stop - rows.start))
    edges = np.searchsorted(rows.pattern, np.arange(len(cells) + 1)).tolist()
    first = 0
    while first < len(cells):
        room = BATCH_CELLS + (cells[first - 1] if first else 0)
        end = min(int(np.searchsorted(cells, room)), first + BATCH_COUNTERS // item_count)
        end = min(max(end, first + 1), len(cells))
        part = slice(edges[first], edges[end])
        columns = rows.began[part], rows.start[part], rows.stop[part]
        yield _Rows(rows.pattern[part] - first, *columns, rows.pool, rows.first_pattern + first)
        first = end


def _later_from(events: Events) -> int:
    if not len(events.items):
        return 0
    order = events.times if events.sequences is None else events.sequences
    return int(np.searchsorted(order, order[-1] - LATER_SHARE * (order[-1] - order[0]), "right"))

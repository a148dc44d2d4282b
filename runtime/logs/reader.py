"""Read a sensor log into arrays, in time order and in Tocsin's units."""

from array import array
from collections.abc import Callable, Sequence
from itertools import chain, compress
from pathlib import Path

import numpy as np

from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.logs.columns import BOOKKEEPING, SITE, quantity_of
from tocsin.runtime.logs.layouts import COLUMNS_MAX, Batch, Layout, open_layout
from tocsin.runtime.logs.log import Log, LogOptions
from tocsin.runtime.logs.numbers import Numbers, decimal_mark
from tocsin.runtime.logs.timeline import Timeline, is_stamp, is_time_title, part_titles
from tocsin.runtime.logs.units import Interpreter
from tocsin.runtime.messages import Channel
from tocsin.runtime.numerals import parse_number
from tocsin.runtime.tables import simplify

VALUES_MAX = 500_000_000  # A time counts as two.
FOOTER_WORDS = ("total", "sum", "average", "avg", "mean", "min", "max", "count", "summary")


def read_log(
    path: Path | str,
    options: LogOptions | None = None,
    progress: Callable[[int], None] | None = None,
) -> Log:
    """Raises `InputError` for what is damaged or ambiguous. `progress` is told the rows read."""
    path = Path(path)
    options = options or LogOptions()
    layout = open_layout(path, options.time_column)
    first = next(layout.batches, None)
    if not first:
        raise InputError(f"{path}: no readings under the header")
    reader = _Reader(path, layout, first, options)
    for batch in chain([first], layout.batches):
        reader.add(batch)
        if progress:
            progress(reader.rows)
    return reader.finish()


class _Reader:
    def __init__(self, path: Path, layout: Layout, first: Batch, options: LogOptions) -> None:
        self.rows = 0
        self._path, self._layout, self._options = path, layout, options
        top = {title: cells[0] for title, cells in first.columns.items()}
        for title in (*options.units, *options.quantities):
            if title not in top and not options.of_several:
                raise InputError(f"{path}: no column '{title}'; {suggest(title, top)}")
        self._timeline = Timeline(path, top, layout.preamble, options)
        stamps = (title for title in top if is_time_title(title) and is_stamp(top[title]))
        self._of_time = {*self._timeline.titles, *part_titles(list(top)), *stamps}
        self._mark: str | None = options.decimal
        self._numbers: dict[str, Numbers] = {}
        self._site_title = _site_title(first)
        self._sites: dict[str, int] = {}
        self._site_of_row = array("i")
        self._unit = next((top[t] for t in top if simplify(t) in ("unit", "units")), "")

    def add(self, batch: Batch) -> None:
        batch = self._without_remarks(batch)
        self._timeline.extend(batch.lines, self._stamps(batch))
        readings = {title: cells for title, cells in batch.columns.items() if self._is_read(title)}
        if not self._mark:
            self._mark = decimal_mark(self._path, dict.fromkeys(chain(*readings.values())))
        for title, cells in readings.items():
            numbers = self._numbers.setdefault(title, Numbers())
            numbers.pad(self.rows)
            numbers.extend(batch.lines, cells, self._mark)
        if len(self._numbers) > COLUMNS_MAX:
            raise InputError(f"{self._path}: over {COLUMNS_MAX} columns; keep those you need")
        if self._site_title:
            names = batch.columns.get(self._site_title, [""] * len(batch.lines))
            self._site_of_row.extend(self._sites.setdefault(n, len(self._sites)) for n in names)
        self.rows += len(batch.lines)
        if self.rows * (len(self._numbers) + 2) > VALUES_MAX:
            raise InputError(f"{self._path}: over {4 * VALUES_MAX:,} bytes in memory; split it")

    def finish(self) -> Log:
        path = self._path
        if not self.rows:
            raise InputError(f"{path}: no readings under the header")
        times_s = self._timeline.finish()
        order = None if (times_s[1:] >= times_s[:-1]).all() else np.argsort(times_s, kind="stable")
        interpreter = Interpreter(path, list(self._numbers), self._layout.preamble, self._options)
        notes = self._timeline.notes
        channels: list[Channel] = []
        # Filled and freed a column at a time, so that the readings are never held twice.
        values = np.empty((self.rows, len(self._numbers)), np.float32, order="F")
        for title in list(self._numbers):
            numbers = self._numbers.pop(title)
            numbers.pad(self.rows)
            column = np.frombuffer(numbers.values, np.float32)
            column[np.isinf(column)] = np.nan
            stated = numbers.unit or self._layout.units.get(title) or self._unit
            mostly_text = numbers.unreadable > np.isfinite(column).sum() and not quantity_of(title)
            channel = None if mostly_text else interpreter.convert(title, stated, column)
            if numbers.unreadable and (channel or quantity_of(title)):
                line, text = numbers.first_unreadable
                notes.append(
                    f"'{title}' has no number in {numbers.unreadable:,} of its cells, "
                    f"first '{text}' on line {line}; they count as missing"
                )
            if channel:
                values[:, len(channels)] = column if order is None else column[order]
                channels.append(channel)
        if not channels:
            raise InputError("; ".join([f"{path}: no readings under the header", *notes[-1:]]))

        rows = slice(None) if order is None else order
        sites = np.frombuffer(self._site_of_row, np.int32)[rows] if len(self._sites) > 1 else None
        notes += interpreter.notes
        readings = values[:, : len(channels)]
        return Log(channels, times_s[rows], readings, path.name, (*notes,), (*self._sites,), sites)

    def _stamps(self, batch: Batch) -> Sequence[str]:
        blank = [""] * len(batch.lines)
        return self._timeline.texts([batch.columns.get(t, blank) for t in self._timeline.titles])

    def _is_read(self, title: str) -> bool:
        if chosen := self._options.quantities.get(title):
            return chosen != "ignore"
        if title in self._of_time or title == self._site_title:
            return False
        return not BOOKKEEPING.fullmatch(simplify(title) or "untitled")

    def _without_remarks(self, batch: Batch) -> Batch:
        """Comments, totals and repeated rows of units have no time, and are no readings."""
        stamps = batch.columns.get(self._timeline.titles[0], [""] * len(batch.lines))
        keep = [True] * len(stamps)
        for row in (row for row, stamp in enumerate(stamps) if not stamp[:1].isdigit()):
            cells = [column[row] for column in batch.columns.values()]
            numbers = (n for n in map(parse_number, cells) if n is not None and n == n)
            remark = cells[0].startswith("#") or simplify(cells[0]).startswith(FOOTER_WORDS)
            keep[row] = is_stamp(stamps[row]) or (not remark and next(numbers, None) is not None)
        if all(keep):
            return batch
        columns = {title: list(compress(cells, keep)) for title, cells in batch.columns.items()}
        return Batch(list(compress(batch.lines, keep)), dict(columns))


def _site_title(batch: Batch) -> str | None:
    """A column that says where each row is from. An `id` that never repeats numbers the rows."""
    titles = [title for title in batch.columns if SITE.fullmatch(simplify(title))]
    for title in sorted(titles, key=lambda title: "name" not in title.lower()):
        if 2 * len(set(batch.columns[title])) <= len(batch.lines) or simplify(title) != "id":
            return title
    return None

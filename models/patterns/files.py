"""Events from what users have: sequence files, event tables and sensor logs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from tocsin.models.patterns.events import Events
from tocsin.models.patterns.symbols import Symbolizer
from tocsin.runtime.errors import InputError
from tocsin.runtime.logs import Log, LogOptions, by_site, read_log
from tocsin.runtime.logs.layouts import open_layout
from tocsin.runtime.logs.timeline import Timeline, is_time_title, part_titles
from tocsin.runtime.messages import by_quantity
from tocsin.runtime.tables import (
    NOT_UTF8,
    PREAMBLE_MAX_LINES,
    folded,
    read_lines,
    read_table,
    simplify,
)

EVENTS_MAX = 10_000_000
LINE_MAX_CHARACTERS = 50_000_000  # One sequence may hold them all.
TITLE_LINES = 5
_CELLS = re.compile(r"[,;\t|]")
_REMARK = re.compile(r"[#%@]+( .*)?|@[A-Z_]{4,}(=.*)?")  # But `#fire` and `@home` are events.
_NUMBER = re.compile(r"\b\d")  # Not the one in `door_1`.
EVENT_TITLES = (
    "event",
    "event_type",
    "event_name",
    "activity",
    "symbol",
    "item",
    "action",
    "title",
    "type",
)
CASE_TITLES = (
    "sequence",
    "sequence_id",
    "case",
    "case_id",
    "session",
    "session_id",
    "user",
    "user_id",
)


def read_events(
    files: Path | str | Sequence[Path | str],
    options: LogOptions | None = None,
    event_column: str | None = None,
    case_column: str | None = None,
    shapes: bool = False,
) -> Events:
    """Files with times are merged into one stream; `shapes` adds symbols from the encoder."""
    paths = list(map(Path, [files] if isinstance(files, Path | str) else files))
    options = options or LogOptions()
    timed = [_has_times(path, options) for path in paths]
    if not any(timed):
        read = (_cases(path, event_column, case_column) or _sequences(path) for path in paths)
        return Events.of_sequences(list(chain(*read)))
    if not all(timed):
        raise InputError(f"{paths[timed.index(False)]}: has no times, unlike the other files")
    events: list[tuple[str, float, str]] = []
    logs = []
    for path in paths:
        listed = _listed_events(path, options, event_column, case_column)
        if listed is None:
            logs.append(read_log(path, options))
        events += listed or []
    for log in by_site(logs):
        events += [("", *event) for event in symbols_of(log, shapes)]
    if any(case for case, _, _ in events):
        return Events.of_cases(events)
    return Events.of_stream(event[1:] for event in events)


def symbols_of(log: Log, shapes: bool = False) -> Iterator[tuple[float, str]]:
    """The events that a node would have noted. A channel of unknown meaning has only shapes."""
    symbolizer, shaper = Symbolizer(), None
    if shapes or not any(channel.quantity for channel in log.channels):
        from tocsin.models.encoder import load_encoder
        from tocsin.models.patterns.shapes import Shapes

        shaper = Shapes(load_encoder())
    names = [channel.name for channel in log.channels]
    unknown = [channel.name for channel in log.channels if not channel.quantity]
    for time_s, row in zip(map(float, log.times_s), log.values, strict=True):
        measured = {
            n: value for n, value in zip(names, row.tolist(), strict=True) if value == value
        }
        values = by_quantity(log.channels, measured)
        symbols = symbolizer.step(time_s, values)
        if shaper:
            symbols += shaper.step(values | {n: measured[n] for n in unknown if n in measured})
        yield from ((time_s, symbol) for symbol in symbols)


def _has_times(path: Path, options: LogOptions) -> bool:
    """A table has a time among its titles, and numbers in the rows under it."""
    head = [
        line.strip()
        for line in islice(read_lines(path, "replace", LINE_MAX_CHARACTERS), PREAMBLE_MAX_LINES)
    ]
    for number, line in enumerate(head):
        cells = re.split(_CELLS if _CELLS.search(line) else " +", line.lstrip("#"))
        titled = any(map(is_time_title, cells)) or part_titles(cells)
        rows = [row for row in head[number + 1 :] if row][-10:]
        numbers = all(map(_NUMBER.search, rows[:-1] or rows)) and (rows or not number)
        if titled and numbers and cells[-1] != "-2":
            return True
    stamped = any(re.search(r"\d[-/.]\d\d?[-/.]\d+[ T]\d\d?:\d\d", line) for line in head)
    return stamped or bool(options.time_column)


def _sequences(path: Path) -> Iterator[list[str]]:
    """One a line. In SPMF's format, -1 ends a step and -2 a sequence."""
    count = 0
    for number, line in enumerate(read_lines(path, "strict", LINE_MAX_CHARACTERS), start=1):
        if re.search(r"[,;\t]", line):
            items = [item for cell in re.split(r"[,;\t]", line) if (item := cell.strip(' "\r\n'))]
        else:
            items = line.split()
        if items[-1:] == ["-2"]:
            if set(items[1:-1:2]) - {"-1"}:
                raise InputError(f"{path}:{number}: several items in one step; give them times")
            items = items[:-1:2]
        count += len(items)
        if count > EVENTS_MAX:
            raise InputError(f"{path}: over {EVENTS_MAX:,} events; mine it in parts")
        if items and not _REMARK.fullmatch(items[0]):
            yield items
    if not count:
        raise InputError(f"{path}: holds no events")


def _cases(path: Path, event_column: str | None, case_column: str | None) -> list[list[str]] | None:
    """The sequences in a table that has a row for each event, and no times."""
    events, cases = (
        [simplify(chosen)] if chosen else usual
        for chosen, usual in ((event_column, EVENT_TITLES), (case_column, CASE_TITLES))
    )

    def is_header(cells: list[str]) -> bool:
        titles = set(map(simplify, cells))
        return not (titles.isdisjoint(events) or titles.isdisjoint(cases))

    head = islice(read_lines(path, "replace", LINE_MAX_CHARACTERS), TITLE_LINES)
    titled = any(is_header(_CELLS.split(line, 100)) for line in head)
    if not (titled or event_column or case_column):
        return None
    table = read_table(path, is_header, f"{cases[0]} and {events[0]}, or a time", EVENTS_MAX)
    event, case = table.column(*events) or 0, table.column(*cases) or 0
    rows = [(cells[case], cells[event]) for _, cells in table.rows if cells[event]]
    if not rows:
        raise InputError(f"{path}: holds no events")
    usual, sequences = _usual_spellings([name for _, name in rows]), dict[str, list[str]]()
    for key, name in rows:
        sequences.setdefault(key, []).append(usual[name])
    return list(sequences.values())


def _usual_spellings(names: list[str]) -> dict[str, str]:
    """`Door`, `door` and `door.` are one event, spelt as it most often is."""
    spellings: dict[str, str] = {}
    return {n: spellings.setdefault(folded(n), n) for n, _ in Counter(names).most_common()}


def _listed_events(
    path: Path, options: LogOptions, event_column: str | None, case_column: str | None
) -> list[tuple[str, float, str]] | None:
    """Case, time and name for each row, or None if no column names events."""
    layout = open_layout(path, options.time_column)
    first = next(layout.batches, None)
    if first is None:
        raise InputError(f"{path}: holds no events")
    titles = {simplify(title): title for title in first.columns}

    def column(chosen: str | None, usual: Sequence[str]) -> str | None:
        if chosen and simplify(chosen) not in titles:
            raise InputError(f"{path}: no column '{chosen}'; there are {', '.join(first.columns)}")
        return next(
            (titles[t] for t in ([simplify(chosen)] if chosen else usual) if t in titles), None
        )

    event, case = column(event_column, EVENT_TITLES), column(case_column, CASE_TITLES)
    if event is None:
        return None
    timeline = Timeline(path, {t: c[0] for t, c in first.columns.items()}, layout.preamble, options)
    names: list[str] = []
    cases: list[str] = []
    for lines, columns in chain([first], layout.batches):
        timeline.extend(lines, timeline.texts([columns[title] for title in timeline.titles]))
        names += columns[event]
        cases += columns[case] if case else [""] * len(lines)
        if len(names) > EVENTS_MAX:
            raise InputError(f"{path}: over {EVENTS_MAX:,} events; mine it in parts")
    if not any(names):
        raise InputError(f"{path}: the column '{event}' is empty")
    if any("\ufffd" in name for name in {*names, *cases}):  # It was opened as leniently as a log.
        raise InputError(f"{path}: {NOT_UTF8}")
    usual = _usual_spellings(names)
    names = [usual[name] for name in names]
    return [row for row in zip(cases, timeline.finish().tolist(), names, strict=True) if row[2]]

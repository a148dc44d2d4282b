"""A table of stations as a file: read into a field, and written back in the same shape."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from tocsin.models.imputation.field import LOG_FLOORS, Array, Field, Indexes
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.logs import LogOptions
from tocsin.runtime.logs.layouts import open_layout
from tocsin.runtime.logs.numbers import Numbers, decimal_mark
from tocsin.runtime.logs.timeline import Timeline
from tocsin.runtime.sites import read_sites
from tocsin.runtime.tables import as_text, folded

CELLS_MAX = 20_000_000
STATIONS_MAX = 5000
SKIPPED_STEPS_MAX = 1000  # A longer break between rows tells no more than this one does.
PACE_ROWS = 15
MISSING_CODES = (-99.0, -999.0, -9999.0, -99999.0, -999.9, -9999.9)


@dataclass(frozen=True)
class StationTable:
    path: Path
    columns: dict[str, list[str]]  # Every cell, as text.
    stations: list[str]
    times_s: Array
    values: Array  # A row for each row of the file.
    steps: Indexes  # Where each row falls on an even grid of time.
    step_s: float
    separator: str = ","
    decimal_mark: str = "."

    def field(self, quantity: str | None, places: Sequence[Place] | None = None) -> Field:
        if quantity in LOG_FLOORS and np.nanquantile(self.values, 0.05) < -LOG_FLOORS[quantity] / 2:
            raise InputError(f"{self.path}: too negative for {quantity}; say what with --quantity")
        grid = np.full((self.steps.max() + 1, len(self.stations)), np.nan)
        rows, stations = np.nonzero(~np.isnan(self.values))
        grid[self.steps[rows], stations] = self.values[rows, stations]
        return Field(grid, self.step_s, places, quantity)

    def as_it_came(self) -> StationTable:
        """On a grid that follows the pace of the rows so far, and knows nothing of later ones."""
        steps, step_s = _grid(self.times_s, live=True)
        _check_size(self.path, int(steps.max()), len(self.stations))
        return replace(self, steps=steps, step_s=step_s)

    def step_at(self, time_s: float) -> int:
        return int(self.steps[self.times_s >= time_s].min(initial=self.steps.max() + 1))

    def write(self, path: Path, grid: Array, drift: Array | None = None) -> None:
        """Gaps come from `grid`. Measured cells keep their value, less any `drift`."""
        measured = self.values if drift is None else self.values - drift[self.steps]
        gaps = np.isnan(self.values)
        numbers = np.where(gaps, grid[self.steps], measured)
        columns = {
            title: list(map(as_text, cells))
            for title, cells in self.columns.items()
            if title not in self.stations
        }
        for title, values, missing in zip(
            self.stations, numbers.T.tolist(), gaps.T.tolist(), strict=True
        ):
            columns[title] = [
                "" if value != value else f"{value:.6g}" if gap else f"{value:.12g}"
                for value, gap in zip(values, missing, strict=True)
            ]
            if self.decimal_mark != ".":
                columns[title] = [cell.replace(".", self.decimal_mark) for cell in columns[title]]
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.separator, lineterminator="\n")
            writer.writerow(map(as_text, self.columns))
            writer.writerows(zip(*(columns[title] for title in self.columns), strict=True))


def read_station_table(path: Path | str, options: LogOptions | None = None) -> StationTable:
    """A time column, and a column for each station. Columns of text are passed through."""
    path = Path(path)
    options = options or LogOptions()
    layout = open_layout(path, options.time_column, "strict")
    lines: list[int] = []
    columns: dict[str, list[str]] = {}
    for batch in layout.batches:
        for title, cells in batch.columns.items():
            columns.setdefault(title, [""] * len(lines)).extend(cells)
        lines += batch.lines
        for cells in columns.values():
            cells += [""] * (len(lines) - len(cells))
        _check_size(path, len(lines), len(columns))
    if not lines:
        raise InputError(f"{path}: no readings under the header")
    timeline = Timeline(
        path, {t: cells[0] for t, cells in columns.items()}, layout.preamble, options
    )
    timeline.extend(lines, timeline.texts([columns[title] for title in timeline.titles]))

    # A column with no title is a spreadsheet's row number, or an empty margin.
    others = {t: c for t, c in columns.items() if t not in timeline.titles and t[0] != "#"}
    mark = options.decimal or decimal_mark(path, chain(*(c[:200] for c in others.values())))
    stations = {}
    for title, cells in sorted(others.items()):  # So that the order of columns changes nothing.
        numbers = Numbers("d")
        numbers.extend(lines, cells, mark)
        column = np.frombuffer(numbers.values)
        if numbers.unreadable and np.isfinite(column).any():
            line, text = numbers.first_unreadable
            raise InputError(f"{path}:{line}: {title} is '{text}'; write a number, or nothing")
        if not numbers.unreadable:
            stations[title] = np.where(
                np.isinf(column) | np.isin(column, MISSING_CODES), np.nan, column
            )
    if not any(np.isfinite(values).any() for values in stations.values()):
        raise InputError(f"{path}: no readings under the header")
    times_s, values = timeline.finish(), np.column_stack(list(stations.values()))
    steps, step_s = _grid(times_s)
    _check_size(path, int(steps.max()), len(stations))
    if len(np.unique(times_s)) < 0.6 * len(times_s):
        raise InputError(f"{path}: most times repeat; give each station a column of its own")
    spelling = layout.separator.strip(" ") or ",", mark or "."  # Spaces cannot show an empty cell.
    return StationTable(path, columns, list(stations), times_s, values, steps, step_s, *spelling)


def places_of(path: Path, stations: Sequence[str]) -> list[Place]:
    places = {folded(site.name): site.place for site in read_sites(path)}
    for name in stations:
        if folded(name) not in places:
            hint = suggest(name, places) if len(places) < 20 else "add it"
            raise InputError(f"{path}: has no row for the station '{name}'; {hint}")
    return [places[folded(name)] for name in stations]


def _grid(times_s: Array, live: bool = False) -> tuple[Indexes, float]:
    """Each distinct time gets a step of its own, so no row can see a later one."""
    distinct, place = np.unique(times_s, return_inverse=True)
    pauses_s = np.diff(distinct)
    if not len(pauses_s):
        return place, 3600.0
    usual_s = np.full(len(pauses_s), np.median(pauses_s))
    if live:  # Each run of pauses is measured by the run before it.
        for start in range(0, len(pauses_s), PACE_ROWS):
            usual_s[start : start + PACE_ROWS] = np.median(
                pauses_s[max(start - PACE_ROWS, 0) : start or PACE_ROWS]
            )
    step_s = float(usual_s[0])
    strides = np.clip(np.round(pauses_s / usual_s), 1, SKIPPED_STEPS_MAX).astype(np.intp)
    return np.cumsum([0, *strides])[place], step_s


def _check_size(path: Path, rows: int, stations: int) -> None:
    if rows * stations > CELLS_MAX or stations > STATIONS_MAX + 1:
        raise InputError(
            f"{path}: over {CELLS_MAX:,} cells or {STATIONS_MAX:,} stations; fill it in parts"
        )

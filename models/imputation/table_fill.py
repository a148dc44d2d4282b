"""Fill a user's table: one quantity at many stations, or one station's log of many quantities."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tocsin.models.imputation.drift import find_drift
from tocsin.models.imputation.field import Array
from tocsin.models.imputation.fill import Filled, impute
from tocsin.models.imputation.table import StationTable
from tocsin.runtime.geo import Place
from tocsin.runtime.logs.columns import BOOKKEEPING, conversion, missing_codes, quantity_of
from tocsin.runtime.tables import simplify

NAMED_SHARE = 0.25  # Of a log's titles. Among stations, a few names match a quantity by chance.


@dataclass(frozen=True)
class FilledTable:
    table: StationTable  # With each quantity's own codes for "missing" taken as gaps.
    grids: Filled
    drift: Array
    quantities: dict[str, str | None]  # By title, of the columns that were filled.


def fill_table(
    table: StationTable,
    quantity: str | None = None,
    places: Sequence[Place] | None = None,
    *,
    live: bool = False,
    correct_drift: bool = False,
    wind_from_deg: float | None = None,
    fires: Sequence[tuple[float, Place]] = (),  # The time from which each was known, and where.
    progress: Callable[[float], None] = lambda share: None,
) -> FilledTable:
    """The columns are stations that measure `quantity`, by default PM2.5.

    With no `quantity` and no `places`, titles such as `temp_f` and `pm25_a` mark the table as a
    log. Each quantity in it is then filled apart, so that none is guessed in another's unit;
    only PM2.5 and PM10 help each other.
    """
    table = table.as_it_came() if live else table
    if quantity or places or not _is_log(table.stations):
        named: list[str | None] = [quantity or "pm25"] * len(table.stations)
        groups = [(named[0], list(range(len(named))))]
    else:
        table = _without_codes(table)
        named, groups = list(map(quantity_of, table.stations)), _by_quantity(table)
    steps = table.steps.max() + 1
    drift = np.zeros((steps, len(table.stations)))
    wind = None if wind_from_deg is None else np.full(steps, wind_from_deg)
    known = [(table.step_at(time_s), place) for time_s, place in fires]
    done: list[Filled] = []

    def advance(share: float) -> None:
        progress((len(done) + share) / len(groups))

    for measured, columns in groups:
        titles = [table.stations[column] for column in columns]
        part = replace(table, stations=titles, values=table.values[:, columns])
        field = replace(part.field(measured, places), wind_from_deg=wind, fires=known)
        if correct_drift:
            for alike in _alike([named[column] for column in columns]):
                own = replace(field, values=field.values[:, alike])
                drift[:, np.array(columns)[alike]] = find_drift(own, live)
            field = replace(field, values=field.values - drift[:, columns])
        whole = not np.isnan(part.values).any()
        done.append(Filled(*[field.values] * 3) if whole else impute(field, live, advance))
    grids = np.full((3, *drift.shape), np.nan)
    for (_, columns), filled in zip(groups, done, strict=True):
        grids[:, :, columns] = filled.values, filled.lower, filled.upper
    quantities = {table.stations[i]: named[i] for _, columns in groups for i in columns}
    return FilledTable(table, Filled(*grids), drift, quantities)


def _alike(quantities: list[str | None]) -> list[list[int]]:
    return [[i for i, q in enumerate(quantities) if q == each] for each in set(quantities)]


def _is_log(titles: Sequence[str]) -> bool:
    named = [quantity for title in titles if (quantity := quantity_of(title))]
    if len(set(named)) > 1:
        return len(named) >= NAMED_SHARE * len(titles)
    return len(named) == len(titles) and "co" not in named  # "Denver, CO" is a station.


def _without_codes(table: StationTable) -> StationTable:
    values = table.values.copy()
    for title, column in zip(table.stations, values.T, strict=True):
        column[np.isin(column, missing_codes(title, quantity_of(title)))] = np.nan
    return replace(table, values=values)


def _by_quantity(table: StationTable) -> list[tuple[str | None, list[int]]]:
    """Twin channels in one unit go together. Flags, angles and dead channels are left out."""
    groups: dict[tuple[str | None, object], list[int]] = defaultdict(list)
    for column, title in enumerate(table.stations):
        quantity = quantity_of(title)
        if not (
            BOOKKEEPING.fullmatch(simplify(title))
            or quantity == "wind_direction"
            or np.isnan(table.values[:, column]).all()
        ):
            kin = "pm25" if quantity == "pm10" else quantity
            groups[kin, conversion(kin, title) if kin else title].append(column)
    return [(quantity, columns) for (quantity, _), columns in groups.items()]

"""`tocsin impute`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.logs import table_options
from tocsin.cli.shell import (
    FILE,
    OUT_FILE,
    Number,
    json_option,
    parse_place,
    print_json,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from tocsin.models.imputation.table import StationTable
    from tocsin.runtime.geo import Place
    from tocsin.runtime.logs import LogOptions


@click.command(epilog="Example: tocsin impute pm25.csv --stations stations.csv --out filled.csv")
@click.argument("table_file", metavar="TABLE.csv", type=FILE)
@click.option("--stations", type=FILE, help="A CSV with station, lat and lon.")
@click.option("--out", type=OUT_FILE, required=True, help="The table, with its gaps filled.")
@click.option("--lower", type=OUT_FILE, help="The lower end of each 90% interval.")
@click.option("--upper", type=OUT_FILE, help="The upper end.")
@click.option("--live", is_flag=True, help="Use no later reading, as a node must.")
@click.option("--quantity", default="pm25", show_default=True, help="Or temperature, and so on.")
@click.option("--fire", "fires", multiple=True, metavar="LAT,LON[,TIME]", help="A known fire.")
@click.option("--wind-from", type=Number(0, 360), metavar="DEG", help="The usual wind.")
@click.option("--correct-drift", is_flag=True, help="Also take slow drift out of the readings.")
@table_options
@json_option
def impute(
    table_file: Path,
    stations: Path | None,
    out: Path,
    lower: Path | None,
    upper: Path | None,
    live: bool,
    quantity: str,
    fires: tuple[str, ...],
    wind_from: float | None,
    correct_drift: bool,
    options: "LogOptions",
    as_json: bool,
) -> None:
    """Fill the gaps in a table with a time column and a column for each station."""
    from dataclasses import replace

    import numpy as np

    from tocsin.models.imputation import fill
    from tocsin.models.imputation.drift import find_drift
    from tocsin.models.imputation.table import places_of, read_station_table
    from tocsin.runtime.errors import InputError, suggest
    from tocsin.runtime.messages import UNITS

    if quantity not in (*UNITS, "unknown"):
        raise InputError(f"--quantity {quantity}: {suggest(quantity, [*UNITS, 'unknown'])}")
    if (fires or wind_from is not None) and not stations:
        raise InputError("--fire and --wind-from need to know where stations are; add --stations")

    table = read_station_table(table_file, options)
    field = table.field(quantity, places_of(stations, table.stations) if stations else None)
    wind = None if wind_from is None else np.full(len(field.values), wind_from)
    field = replace(field, wind_from_deg=wind, fires=[_fire(text, table) for text in fires])
    drift = find_drift(field, live) if correct_drift else np.zeros((len(field.values), 1))
    with progress_bar("Filling") as progress:
        filled = fill.impute(replace(field, values=field.values - drift), live, progress)
    for path, grid in ((out, filled.values), (lower, filled.lower), (upper, filled.upper)):
        if path:
            table.write(path, grid, drift)

    left = int(np.isnan(filled.values[table.steps]).sum())
    count = int(np.isnan(table.values).sum()) - left
    drifted = {table.stations[i]: round(float(drift[-1, i]), 3) for i in np.flatnonzero(drift[-1])}
    if as_json:
        shape = {"rows": len(table.values), "stations": len(table.stations)}
        print_json({"filled": count, "left_empty": left, **shape, "drift": drifted})
        return
    say(f"Filled {count:,} of {table.values.size:,} cells: {out}")
    if left:
        say(f"{left:,} stay empty, where nothing nearby had been measured yet")
    for name, offset in drifted.items():
        say(f"  {name} had drifted by {offset:+g}")


def _fire(text: str, table: "StationTable") -> tuple[int, "Place"]:
    from tocsin.runtime.logs.times import parse_time

    parts = text.split(",", 2)
    time_s = parse_time(parts[2].strip()) if len(parts) == 3 else table.times_s.min()
    if time_s is None:
        raise click.BadParameter("write its time like 2018-11-08T14:30Z", param_hint="--fire")
    return table.step_at(time_s), parse_place(",".join(parts[:2]))

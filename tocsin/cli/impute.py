"""`tocsin impute`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.logs import table_options
from tocsin.cli.shell import (
    FILE,
    OUT_FILE,
    Number,
    example,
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


@click.command(epilog=example("tocsin impute pm25.csv --stations stations.csv --out filled.csv"))
@click.argument("table_file", metavar="TABLE.csv", type=FILE)
@click.option("--stations", type=FILE, help="A CSV with station, lat and lon.")
@click.option("--out", type=OUT_FILE, required=True, help="The table, with its gaps filled.")
@click.option("--lower", type=OUT_FILE, help="The lower end of each 90% interval.")
@click.option("--upper", type=OUT_FILE, help="The upper end.")
@click.option("--live", is_flag=True, help="Use no later reading, as a node must.")
@click.option("--quantity", help="What every column holds. By default, as titled, or else pm25.")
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
    quantity: str | None,
    fires: tuple[str, ...],
    wind_from: float | None,
    correct_drift: bool,
    options: LogOptions,
    as_json: bool,
) -> None:
    """Fill the gaps in a sensor log, or in a table with a column for each station."""
    import numpy as np

    from tocsin.models.imputation.table import places_of, read_station_table
    from tocsin.models.imputation.table_fill import fill_table
    from tocsin.runtime.errors import InputError, suggest
    from tocsin.runtime.messages import UNITS

    if quantity not in (*UNITS, "unknown", None):
        raise InputError(f"--quantity {quantity}: {suggest(str(quantity), [*UNITS, 'unknown'])}")
    if (fires or wind_from is not None) and not stations:
        raise InputError("--fire and --wind-from need to know where stations are; add --stations")

    table = read_station_table(table_file, options)
    with progress_bar("Filling") as progress:
        filled = fill_table(
            table,
            quantity,
            places_of(stations, table.stations) if stations else None,
            live=live,
            correct_drift=correct_drift,
            wind_from_deg=wind_from,
            fires=[_fire(text, table) for text in fires],
            progress=progress,
        )
    table, grids, drift = filled.table, filled.grids, filled.drift
    for path, grid in ((out, grids.values), (lower, grids.lower), (upper, grids.upper)):
        if path:
            table.write(path, grid, drift)

    gaps = np.isnan(table.values)
    left = int((gaps & np.isnan(grids.values[table.steps])).sum())
    count = int(gaps.sum()) - left
    drifted = {table.stations[i]: round(float(drift[-1, i]), 3) for i in np.flatnonzero(drift[-1])}
    if as_json:
        shape = {"rows": len(table.values), "stations": len(table.stations)}
        facts = {"quantities": filled.quantities, "drift": drifted}
        print_json({"filled": count, "left_empty": left, **shape, **facts})
        return
    say(f"Filled {count:,} of {table.values.size:,} cells: {out}")
    say(f"Read as {', '.join(dict.fromkeys(q or 'unknown' for q in filled.quantities.values()))}.")
    if left:
        say(f"{left:,} stay empty, with nothing to estimate them from.")
    if absent := len(grids.values) - len(np.unique(table.steps)):
        say(f"About {absent:,} times have no row. To have one filled, add it with empty cells.")
    for name, offset in drifted.items():
        say(f"  {name} had drifted by {offset:+g}")


def _fire(text: str, table: StationTable) -> tuple[float, Place]:
    from tocsin.runtime.logs.times import parse_time

    parts = text.split(",", 2)
    time_s = parse_time(parts[2].strip()) if len(parts) == 3 else table.times_s.min()
    if time_s is None:
        raise click.BadParameter("write its time like 2018-11-08T14:30Z", param_hint="--fire")
    return time_s, parse_place(",".join(parts[:2]))

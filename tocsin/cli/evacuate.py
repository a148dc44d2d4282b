"""`tocsin evacuate`."""

from collections import Counter
from pathlib import Path

import click

from tocsin.cli.shell import (
    FILE,
    OUT_FOLDER,
    Number,
    example,
    json_option,
    print_json,
    progress_bar,
    say,
)

HEADLINE = (
    "{evacuated:,} of {vehicles:,} households are out in {clearance_min} min, {mean_min} on average"
)
COMPARISON = """\
  by the nearest exit: {nearest_exit_evacuated:,} in {nearest_exit_min} min, \
{nearest_exit_mean_min} on average
  no plan gets so many out in under {lower_bound_min} min"""


@click.command(
    epilog=example("tocsin evacuate town.osm.pbf --origins homes.csv --exits exits.csv --out plan")
)
@click.argument("roads_file", metavar="ROADS", type=FILE)
@click.option("--origins", type=FILE, required=True, help="lat, lon and households.")
@click.option("--exits", type=FILE, required=True, help="lat, lon, name; capacity makes a shelter.")
@click.option("--fire", type=FILE, help="Sightings with lat, lon and arrival_min, or a raster.")
@click.option("--start", metavar="HH:MM", help="When the order goes out, on the fire's clock.")
@click.option("--fire-crs", metavar="CRS", help="For a raster that names none, as EPSG:32613.")
@click.option(
    "--buffer-min",
    type=Number(0, 1440),
    default=10,
    show_default=True,
    help="A road must be empty so long before the fire.",
)
@click.option(
    "--closed", type=FILE, help="Roads by name or by lat and lon; with a cost, only avoided."
)
@click.option("--departures", type=FILE, help="minutes and share. Otherwise all leave at once.")
@click.option("--curve", metavar="NAME", help="Which curve, if that file has several.")
@click.option(
    "--capacity",
    "capacities",
    type=(str, click.IntRange(1, 100_000)),
    multiple=True,
    metavar="CLASS N",
    help="Vehicles an hour, as in `residential 500`.",
)
@click.option(
    "--solver",
    type=click.Choice(["balanced", "qubo", "nearest"]),
    help="By default, the better of balanced and nearest.",
)
@click.option("--out", type=OUT_FOLDER, help="For GeoJSON and map.html.")
@json_option
def evacuate(
    roads_file: Path,
    origins: Path,
    exits: Path,
    fire: Path | None,
    start: str | None,
    fire_crs: str | None,
    buffer_min: float,
    closed: Path | None,
    departures: Path | None,
    curve: str | None,
    capacities: tuple[tuple[str, int], ...],
    solver: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Plan an evacuation on roads from OpenStreetMap (.osm, .osm.bz2, .pbf) or GraphML."""
    from dataclasses import replace

    from tocsin.agents.evacuation import tables, threats
    from tocsin.agents.evacuation.export import write_plan
    from tocsin.agents.evacuation.plan import plan_evacuation
    from tocsin.agents.evacuation.road_files import read_roads
    from tocsin.agents.evacuation.roads import ROAD_CLASSES
    from tocsin.agents.evacuation.town import Town
    from tocsin.runtime.errors import InputError, suggest

    classes = dict(ROAD_CLASSES)
    for name, vehicles_per_h in capacities:
        if name not in classes:
            raise InputError(f"--capacity {name}: {suggest(name, classes)}")
        classes[name] = classes[name]._replace(vehicles_per_h=vehicles_per_h)
    homes, destinations = tables.read_origins(origins), tables.read_destinations(exits)
    with progress_bar("Planning") as progress:
        town = Town.of(read_roads(roads_file, classes), homes, destinations)
        if (town.origin_at < 0).all():
            raise InputError(f"{origins}: no home is near these roads; check its lat and lon")
        if fire:
            town = town.threatened(
                threats.read_fire(fire, town.roads, start, fire_crs) - 60 * buffer_min
            )
        if closed:
            town = town.threatened(*threats.read_closures(closed, town.roads))
        if departures:
            town = replace(town, departures=tables.read_departures(departures, curve))
        progress(0.3)
        plan = plan_evacuation(town, solver)
        progress(0.8)
        if out:
            write_plan(plan, out)

    summary = plan.summary()
    if as_json:
        print_json(summary)
        return
    say(HEADLINE.format(**summary), bold=True)
    say(COMPARISON.format(**summary))
    for destination in summary["exits"]:
        say("  {vehicles:>7,} to {name}".format(**destination))
    reasons: Counter[str] = Counter()
    for group in plan.trapped:
        reasons[group.reason] += group.vehicles
    for reason, vehicles in reasons.most_common():
        say(f"  {vehicles:>7,} trapped: {reason}", fg="red")
    if out:
        say(f"Map: {(out / 'map.html').resolve().as_uri()}")

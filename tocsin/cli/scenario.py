"""`tocsin scenario`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.planning import force_option, wind_option
from tocsin.cli.shell import FILE, OUT_FOLDER, example, json_option, print_json, progress_bar, say

if TYPE_CHECKING:
    from tocsin.sim.scenario import Wind


@click.command(
    epilog=example(
        "tocsin scenario --bbox -105.1,39.42,-105.05,39.48 --osm colorado.osm.pbf "
        "--fuel FBFM40.tif --elevation Elev.tif --wind W,10 --out roxborough"
    )
)
@click.option("--bbox", required=True, metavar="W,S,E,N", help="The town's edges, in degrees.")
@click.option("--osm", type=FILE, help="An OpenStreetMap extract of any size, or GraphML.")
@click.option("--fuel", type=FILE, help="LANDFIRE's FBFM40 or FBFM13 raster.")
@click.option("--elevation", type=FILE, help="A raster of heights, in metres.")
@click.option("--lcp", type=FILE, help="LANDFIRE's landscape file, which holds both.")
@click.option("--crs", help="For rasters that do not name theirs, as in EPSG:32613.")
@wind_option
@click.option("--households", type=click.IntRange(1, 500_000), help="The town's total, if known.")
@click.option("--name", help="The town's; otherwise that of OUT.")
@click.option("--out", type=OUT_FOLDER, default="town", show_default=True, help="For the scenario.")
@force_option
@json_option
def scenario(
    bbox: str,
    osm: Path | None,
    fuel: Path | None,
    elevation: Path | None,
    lcp: Path | None,
    crs: str | None,
    winds: tuple[Wind, ...],
    households: int | None,
    name: str | None,
    out: Path,
    force: bool,
    as_json: bool,
) -> None:
    """Make a scenario of a real town, with its roads, homes and exits.

    With --bbox alone, it says which files to download, and from where.
    """
    from tocsin.sim.landscape import TerrainSettings
    from tocsin.sim.survey.box import Box
    from tocsin.sim.survey.town import downloads, make_scenario

    box = Box.parse(bbox)
    if not osm:
        if as_json:
            print_json({"scenario": None, "downloads": downloads(box)})
        else:
            _print_downloads(
                "Download these, and run this again with their options:", downloads(box)
            )
        return
    rasters = TerrainSettings(lcp=lcp, elevation=elevation, fuel=fuel, crs=crs)
    with progress_bar("Reading the map") as progress:
        made = make_scenario(box, osm, out, rasters, winds, households, name, force, progress)
    if as_json:
        print_json(made)
        return
    say(f"{made['households']:,} households. Check these exits, in {out / 'exits.csv'}:", bold=True)
    for way_out in made["exits"]:
        say(f"  {way_out['name']}")
    for note in made["notes"]:
        say(note, fg="yellow")
    if made["downloads"]:
        _print_downloads("For the real terrain, download:", made["downloads"])
    say(f"Next: tocsin place {made['scenario']} --nodes 30")


def _print_downloads(heading: str, files: list[dict[str, str]]) -> None:
    say(heading, bold=True)
    for file in files:
        say("  {what}\n    {where}\n    {option}".format(**file))

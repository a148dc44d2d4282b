"""`tocsin place`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.planning import force_option, wind_option
from tocsin.cli.shell import FILE, OUT_FOLDER, example, json_option, print_json, progress_bar, say

if TYPE_CHECKING:
    from tocsin.sim.scenario import Wind


@click.command(
    epilog=example("tocsin place town/scenario.yaml --nodes 30 --wind NE,12 --out placed")
)
@click.argument("scenario_file", metavar="SCENARIO.yaml", type=FILE)
@click.option(
    "--nodes", "--budget", type=click.IntRange(1), help="How many; otherwise as many as it has now."
)
@click.option("--candidates", type=FILE, help="A CSV of the only sites allowed: lat, lon, name.")
@wind_option
@click.option(
    "--ignitions", default=2000, show_default=True, help="How many fires choose the sites."
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same sites.")
@click.option(
    "--out", type=OUT_FOLDER, default="placed", show_default=True, help="For the results."
)
@force_option
@json_option
def place(
    scenario_file: Path,
    nodes: int | None,
    candidates: Path | None,
    winds: tuple[Wind, ...],
    ignitions: int,
    seed: int,
    out: Path,
    force: bool,
    as_json: bool,
) -> None:
    """Choose the sites that see the most threatening fires soonest.

    The mesh stays connected after the loss of any one node. It writes a scenario for `tocsin sim`
    and `tocsin init`, its sites, and a plot of detection time against the number of nodes.
    """
    from msgspec import to_builtins

    from tocsin.runtime.geo import Place
    from tocsin.runtime.sites import read_sites
    from tocsin.sim.draft import Draft, refuse_to_overwrite
    from tocsin.sim.landscape import build_landscape
    from tocsin.sim.siting.output import FILES, write_placement
    from tocsin.sim.siting.place import place_nodes

    draft = Draft.of(scenario_file).changed({"risk.winds": to_builtins(winds)} if winds else {})
    scenario = draft.scenario
    refuse_to_overwrite(out, FILES, force, [*draft.files, candidates])
    allowed = (
        read_sites(candidates, build_landscape(scenario.terrain).origin) if candidates else None
    )
    if not nodes:
        listed = scenario.nodes.csv
        nodes = len(read_sites(listed, Place(0, 0))) if listed else scenario.nodes.count
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Placing") as progress:
        placement = place_nodes(scenario, nodes, allowed, ignitions, seed, progress)
    files, summary = write_placement(placement, draft, out), placement.summary()
    if as_json:
        print_json(summary | files)
        return
    say(f"Mean minutes to see {summary['held_out_fires']} fires not used for placing:\n", bold=True)
    say("  nodes  first witness  enough to confirm  missed  best even grid")
    for count, placed, grid in placement.curve:
        say(
            f"  {count:5}  {placed.detection_s / 60:13.1f}  {placed.corroboration_s / 60:17.1f}"
            f"  {placed.missed:6.0%}  {grid.detection_s / 60:14.1f}",
            bold=count == summary["nodes"],
        )
    for note in placement.notes:
        say(note, fg="yellow")
    say(f"\nSites: {files['sites_csv']}\nPlot: {files['plot']}")
    say(f"Next: tocsin sim {files['scenario']}")

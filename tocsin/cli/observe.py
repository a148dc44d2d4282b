"""`tocsin observe`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.node import read_config
from tocsin.cli.shell import FILE, Number, example, json_option, parse_place, print_json, say

if TYPE_CHECKING:
    from tocsin.runtime.geo import Place


@click.command(epilog=example("tocsin observe drone.yaml road_blocked --at 39.4571,-105.0752"))
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
@click.argument(
    "seen",
    type=click.Choice(["fire", "road_blocked", "road_slow", "road_clear"], case_sensitive=False),
)
@click.option("--at", "place", type=parse_place, metavar="LAT,LON", help="By default, at the node.")
@click.option(
    "--slowdown",
    type=Number(1, 20),
    default=3,
    show_default=True,
    help="Of a slow road: how many times longer it takes.",
)
@json_option
def observe(
    config_file: Path, seen: str, place: Place | None, slowdown: float, as_json: bool
) -> None:
    """Tell a running drone, robot or roadside node what was seen."""
    from tocsin.agents import observer
    from tocsin.runtime.messages.flight import Observation, Seen

    observer.observe(read_config(config_file)[1], Observation(Seen(seen), place, slowdown))
    if as_json:
        print_json({"state": "sent", "seen": seen})
    else:
        say("The node has it.")

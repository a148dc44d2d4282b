"""`tocsin road`."""

from pathlib import Path

import click

from tocsin.cli.orders import Delivery, delivery_options, key_option, unlock
from tocsin.cli.shell import FILE, BadInput, Number, example


@click.command(epilog=example("tocsin road close Skyway --key ann.key --via node.yaml"))
@click.argument("state", type=click.Choice(["close", "avoid", "open"]))
@click.argument("where", metavar="NAME|LAT,LON")
@click.option("--roads", type=FILE, help="The planners' map. By default, the --via node's.")
@click.option(
    "--cost",
    type=Number(1, 20),
    default=5,
    show_default=True,
    help="To avoid: how many times longer it counts.",
)
@key_option
@delivery_options
def road(
    state: str,
    where: str,
    roads: Path | None,
    cost: float,
    key_file: Path,
    via: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Tell the planners about a road, as an operator. It holds for six hours."""
    from tocsin.agents.evacuation.closures import road_order
    from tocsin.agents.evacuation.road_files import read_roads
    from tocsin.cli.node import read_config

    delivery = Delivery(via, save)
    planners = (
        [agent for agent in read_config(via)[0].agents if agent.name == "evacuation"] if via else []
    )
    if not (roads := roads or next((planner.settings.roads for planner in planners), None)):
        # A closure of a misspelt road would close nothing, and nobody would know.
        raise BadInput("give --roads, or a --via node that plans, so that the road can be checked")
    slowdown = cost if state == "avoid" else 1.0
    command, links = road_order(read_roads(roads), where, str(roads), state == "close", slowdown)
    envelope = unlock(key_file).sign(*command)
    delivery.send(envelope, f"{where}: {state}, {len(links)} links.", as_json, links=len(links))

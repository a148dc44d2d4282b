"""`tocsin alert`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.orders import Delivery, delivery_options, key_option, unlock
from tocsin.cli.shell import FILE, BadInput, example, json_option, parse_place, print_json, say

if TYPE_CHECKING:
    from tocsin.runtime.geo import Place


def _words(text: str) -> str:
    if not text.strip():
        raise click.BadParameter("the warning must say where; name the place")
    return text


@click.group(epilog=example("tocsin alert read out/demo/alerts/NAME.xml"))
def alert() -> None:
    """Read a CAP alert, or warn the public."""


@alert.command(epilog=example("tocsin alert read warning.xml --json"))
@click.argument("file", type=FILE)
@json_option
def read(file: Path, as_json: bool) -> None:
    """Read a CAP alert. In JSON, any further ones in the file are under `more`."""
    import msgspec

    from tocsin.agents.warning.reading import read_alerts

    alerts = read_alerts(file)
    if as_json:
        first, *more = msgspec.to_builtins(alerts)
        print_json(first | {"more": more})
        return
    for each in alerts:
        say(f"{each.status} {each.msg_type} {each.identifier}", bold=True)
        say(f"  from {each.sender} at {each.sent}")
        for info in each.infos:
            say(f"  [{info.language}] {info.event}: {info.headline or info.description}")
        if areas := dict.fromkeys(area.description for info in each.infos for area in info.areas):
            say(f"  for {'; '.join(areas)}")


@alert.command(
    epilog=example(
        "tocsin alert send evacuate --area 'Upper Ridge' --at 39.01,-121.0 "
        "--number 1 --key ann.key --via node.yaml"
    )
)
@click.argument("action", type=click.Choice(["evacuate", "prepare", "cancel"]))
@click.option(
    "--number",
    type=click.IntRange(0, 2**32 - 1),
    required=True,
    help="Give it again to update or cancel.",
)
@click.option(
    "--hazard", type=click.Choice(["wildfire", "surge"]), default="wildfire", show_default=True
)
@click.option(
    "--area", type=_words, metavar="TEXT", required=True, help="What people call the place."
)
@click.option(
    "--at",
    "place",
    required=True,
    metavar="LAT,LON",
    type=parse_place,
    help="The middle of the area.",
)
@click.option(
    "--radius-m",
    type=click.IntRange(1, 500_000),
    default=3000,
    show_default=True,
    help="Of the area.",
)
@click.option("--route", "road", default="", help="The road to take.")
@click.option("--shelter", default="", help="The place to go.")
@click.option("--exercise", is_flag=True, help="Mark it as a drill.")
@key_option
@delivery_options
def send(
    action: str,
    number: int,
    hazard: str,
    area: str,
    place: Place,
    radius_m: int,
    road: str,
    shelter: str,
    exercise: bool,
    key_file: Path,
    via: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Approve a public warning, as an operator. Each node renders it in every language."""
    from msgspec.structs import replace

    from tocsin.agents.warning.wording import Wording
    from tocsin.runtime.messages import Hazard
    from tocsin.runtime.messages.public import Action, Order

    order = Order.of(Action[action.upper()], Hazard[hazard.upper()], place, radius_m, area)
    order = replace(order, route=road, shelter=shelter, exercise=exercise)
    delivery, signer = Delivery(via, save), unlock(key_file)
    try:
        envelope = signer.sign(order, number)
    except ValueError as error:
        raise BadInput(f"{error}; shorten --area, --route or --shelter") from None
    text = Wording().render(order, exercise=exercise).long
    delivery.send(envelope, f'"{text}"', as_json, text=text)

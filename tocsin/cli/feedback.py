"""`tocsin feedback`."""

from pathlib import Path

import click

from tocsin.cli.orders import Delivery, delivery_options, key_option, unlock
from tocsin.cli.shell import Number, example


@click.command(epilog=example("tocsin feedback ridge --pm25 180 --key ann.key --via node.yaml"))
@click.argument("name")
@click.option("--pm25", type=Number(0, 10_000), required=True, help="Measured there now, µg/m³.")
@key_option
@delivery_options
def feedback(
    name: str, pm25: float, key_file: Path, via: Path | None, save: Path | None, as_json: bool
) -> None:
    """Teach a node's smoke forecast what you measured beside it."""
    from tocsin.runtime.messages.learning import Feedback

    delivery, signer = Delivery(via, save), unlock(key_file)
    member = delivery.member(name, signer)
    envelope = signer.sign(Feedback(member.id, pm25), member.id)
    delivery.send(envelope, f"{member.name}: {pm25:g} µg/m³.", as_json, id=member.id)

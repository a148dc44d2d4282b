"""`tocsin feedback`."""

from pathlib import Path

import click

from tocsin.cli.mesh import Route, passphrase, route_options
from tocsin.cli.shell import FILE, Number


@click.command(epilog="Example: tocsin feedback ridge --pm25 180 --key duty.key --via node.yaml")
@click.argument("name")
@click.option("--pm25", type=Number(0, 10_000), required=True, help="Measured there now, µg/m³.")
@click.option("--key", "key_file", type=FILE, required=True, help="An operator's key.")
@route_options
def feedback(
    name: str, pm25: float, key_file: Path, via: Path | None, save: Path | None, as_json: bool
) -> None:
    """Teach a node's smoke forecast what you measured beside it."""
    from tocsin.comms.operators import Operator
    from tocsin.comms.roster import named
    from tocsin.runtime.messages.learning import Feedback

    route, signer = Route(via, save), Operator.load(key_file, passphrase(new=False))
    member = named(route.trust.roster if route.trust else signer.roster, name)
    envelope = signer.sign(Feedback(member.id, pm25), member.id)
    route.deliver(envelope, f"{member.name}: {pm25:g} µg/m³.", as_json, id=member.id)

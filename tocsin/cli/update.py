"""`tocsin update`."""

from pathlib import Path

import click

from tocsin.cli.orders import Delivery, delivery_options, network_argument
from tocsin.cli.shell import FILE, FOLDER, BadInput, example


@click.command(epilog=example("tocsin update town --config changes.yaml --via NODE.yaml"))
@network_argument
@click.option("--config", "changes", type=FILE, help="The settings to change, as YAML.")
@click.option("--model", type=FOLDER, help="A folder from `tocsin train`.")
@delivery_options
def update(
    network: Path,
    changes: Path | None,
    model: Path | None,
    via: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Send every node new settings or a new model. NETWORK holds the root key.

    A node that is not healthy afterwards goes back to what it had.
    """
    from tocsin.agents.updates import config_update
    from tocsin.comms.updates import sign_update
    from tocsin.models.folder import Model

    if changes and not model:
        name, content = "config", config_update(changes)
    elif model and not changes:
        name, content = "model", Model.read(model).pack()
    else:
        raise BadInput("give either --config CHANGES.yaml or --model DIR")
    delivery = Delivery(via, save)
    authority = delivery.load_authority(network)
    what = f"Signed a {name} of {len(content):,} bytes."
    delivery.send(sign_update(authority, name, content), what, as_json, bytes=len(content))

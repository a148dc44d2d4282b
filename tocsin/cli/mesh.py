"""`tocsin mesh`: signed commands, and changes to who is in the network."""

from pathlib import Path

import click

from tocsin.cli.orders import (
    Delivery,
    delivery_options,
    key_option,
    network_argument,
    passphrase,
    unlock,
)
from tocsin.cli.shell import FILE, OUT_FILE, BadInput, example, json_option


@click.group(epilog=example("tocsin mesh revoke ridge --key ann.key --via town/creek/node.yaml"))
def mesh() -> None:
    """Revoke a node, change the network key, or send a new roster.

    A passphrase is asked for, or read from TOCSIN_PASSPHRASE.
    """


@mesh.command(epilog=example("tocsin mesh operator town ann --key ann.key --via NODE.yaml"))
@network_argument
@click.argument("name")
@click.option("--key", "key_file", type=OUT_FILE, required=True, help="Where to write the key.")
@delivery_options
def operator(
    network: Path, name: str, key_file: Path, via: Path | None, save: Path | None, as_json: bool
) -> None:
    """Make an operator's key, and tell the nodes. NETWORK holds the root key."""
    from tocsin.comms.keys import Role
    from tocsin.comms.operators import Operator
    from tocsin.comms.updates import roster_update

    delivery, name = Delivery(via, save), name.strip()
    authority = delivery.load_authority(network)
    if key_file.exists():
        raise BadInput(f"{key_file}: exists already; name a new file")
    if name.casefold() in ("", *(member.name.casefold() for member in authority.roster.values())):
        raise BadInput(f"'{name}' is empty or on the roster already; choose another name")
    if not authority.roster:
        raise BadInput(f"{network}: the roster is empty; enrol a node first")
    keys = authority.enrol(name, next(iter(authority.roster.values())).place, Role.OPERATOR)
    Operator.of(keys).save(key_file, passphrase(new=True))
    authority.save_root(network)
    delivery.send(
        roster_update(authority), f"Wrote {key_file}, and a new roster.", as_json, id=keys.id
    )


@mesh.command(epilog=example("tocsin mesh revoke ridge --key ann.key --via town/creek/node.yaml"))
@click.argument("name")
@key_option
@delivery_options
def revoke(name: str, key_file: Path, via: Path | None, save: Path | None, as_json: bool) -> None:
    """Stop believing a node, for good. It can still listen, until `rekey`."""

    delivery, signer = Delivery(via, save), unlock(key_file)
    member = delivery.member(name, signer)
    what = f"Signed the order to revoke {member.name} (id {member.id})."
    delivery.send(signer.revoke(member), what, as_json, id=member.id)


@mesh.command(epilog=example("tocsin mesh rekey town --retire ridge --via town/creek/node.yaml"))
@network_argument
@click.option("--retire", multiple=True, metavar="NAME", help="Leave out this node.")
@click.option("--keep-all", is_flag=True, help="With --save: no node is to be left out.")
@click.option(
    "--after-min",
    type=click.IntRange(0, 7 * 24 * 60),
    default=60,
    show_default=True,
    help="When the nodes switch. Allow time for the key to reach them all.",
)
@delivery_options
def rekey(
    network: Path,
    retire: tuple[str, ...],
    keep_all: bool,
    after_min: int,
    via: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Change the network key. Nodes that the --via node knows as revoked are left out."""
    from tocsin.comms.updates import key_update

    delivery = Delivery(via, save)
    authority = delivery.load_authority(network)
    if save and not (retire or keep_all):
        raise BadInput(
            "with --save, no node can say who was revoked, and a stolen one would get the new key; "
            "add --retire NAME for each, or --keep-all"
        )
    names = delivery.retire(authority, retire, pardon=False)
    authority.change_network_key()
    authority.save_root(network)
    what = f"Made key {authority.epoch}, and retired {', '.join(names) or 'nobody'}."
    envelope = key_update(authority, 60.0 * after_min)
    delivery.send(envelope, what, as_json, epoch=authority.epoch, retired=names)


@mesh.command(epilog=example("tocsin mesh roster town --via town/creek/node.yaml"))
@network_argument
@click.option("--retire", multiple=True, metavar="NAME", help="Remove this node or operator.")
@click.option("--pardon", is_flag=True, help="Keep revoked nodes: their revoker's key was stolen.")
@delivery_options
def roster(
    network: Path,
    retire: tuple[str, ...],
    pardon: bool,
    via: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Send the roster, less the nodes that the --via node knows as revoked."""
    from tocsin.comms.updates import roster_update

    delivery = Delivery(via, save)
    authority = delivery.load_authority(network)
    names = delivery.retire(authority, retire, pardon)
    authority.save_root(network)
    count = len(authority.roster)
    what = f"Retired {', '.join(names) or 'nobody'}, which leaves {count} on the roster."
    delivery.send(roster_update(authority), what, as_json, members=count, retired=names)


@mesh.command(epilog=example("tocsin mesh send order.signed --via node.yaml"))
@click.argument("signed_file", metavar="FILE", type=FILE)
@click.option(
    "--via", type=FILE, metavar="NODE.yaml", required=True, help="A node on this computer."
)
@json_option
def send(signed_file: Path, via: Path, as_json: bool) -> None:
    """Hand a node what was signed elsewhere with --save."""
    from tocsin.comms.updates import ENVELOPE_MAX_BYTES, open_envelope
    from tocsin.comms.wire import RejectedError
    from tocsin.runtime.files import read_bytes

    envelope = read_bytes(signed_file, ENVELOPE_MAX_BYTES, "a signed file")
    try:
        open_envelope(envelope)
    except RejectedError:
        raise BadInput(f"{signed_file}: not a file that --save wrote, or damaged since") from None
    Delivery(via, None).send(envelope, f"Read {signed_file}.", as_json)

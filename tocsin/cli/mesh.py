"""`tocsin mesh`: signed commands, and changes to who is in the network."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.node import read_config
from tocsin.cli.shell import FILE, OUT_FILE, BadInput, json_option, print_json, say

if TYPE_CHECKING:
    from tocsin.comms.keys import Authority
    from tocsin.comms.trust import Trust

PASSPHRASE_VARIABLE = "TOCSIN_PASSPHRASE"
network_argument = click.argument(
    "network", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def route_options(command: Callable[..., None]) -> Callable[..., None]:
    via = click.option("--via", type=FILE, metavar="NODE.yaml", help="A node on this computer.")
    save = click.option("--save", type=OUT_FILE, help="Or a file, for `tocsin mesh send`.")
    return via(save(json_option(command)))


class Route:
    """Where something signed will go. It is checked before anything is changed."""

    def __init__(self, via: Path | None, save: Path | None) -> None:
        from tocsin.agents.mesh_store import read_membership
        from tocsin.comms.keys import load_keys

        if bool(via) == bool(save):
            raise BadInput("give --via NODE.yaml to send it now, or --save FILE to send it later")
        if save and save.exists():
            raise BadInput(f"{save}: exists already; name a new file")
        self._save = save
        self.trust: Trust | None = None
        if via:
            config, self._state_dir = read_config(via)
            if not config.keys:
                raise BadInput(f"{via}: this node has no `keys`, so it is in no network")
            self.trust = read_membership(load_keys(config.keys), self._state_dir)

    def load_authority(self, network: Path) -> "Authority":
        from tocsin.comms.keys import Authority, public_key
        from tocsin.comms.roster import ROOT_ID

        authority, root = Authority.load(network), self.trust and self.trust.member(ROOT_ID)
        if root and root.public_key != public_key(authority.root_key):
            raise BadInput(f"{network}: the node given with --via belongs to another network")
        return authority

    def retire(self, authority: "Authority", names: tuple[str, ...], pardon: bool) -> list[str]:
        """Also those revoked, since an operator's orders lapse when the operator is retired."""
        gone = [authority.retire(name) for name in dict.fromkeys(names)]
        revoked = self.trust.barred & authority.roster.keys() if self.trust and not pardon else ()
        gone += [authority.retire_id(node_id) for node_id in sorted(revoked)]
        return [member.name for member in gone]

    def deliver(self, envelope: bytes, what: str, as_json: bool, **facts: Any) -> None:
        from tocsin.comms.inbox import hand_over

        if self._save:
            self._save.write_bytes(envelope)
            state, then = "saved", f"On a node, run: tocsin mesh send {self._save} --via NODE.yaml"
        elif hand_over(self._state_dir, envelope):
            state, then = "sent", "The node has it, and is spreading it."
        else:
            state, then = "waiting", "The node is not running; it will spread this when it starts."
        if as_json:
            print_json({"state": state, **facts})
        else:
            say(f"{what} {then}")


def passphrase(new: bool) -> str:
    import os

    typed = os.environ.get(PASSPHRASE_VARIABLE)
    return typed or str(
        click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True)
    )


@click.group(epilog="Example: tocsin mesh revoke ridge --key ann.key --via town/creek/node.yaml")
def mesh() -> None:
    """Revoke a node, change the network key, or send a new roster.

    A passphrase is asked for, or read from TOCSIN_PASSPHRASE.
    """


@mesh.command(epilog="Example: tocsin mesh operator town ann --key ann.key --via NODE.yaml")
@network_argument
@click.argument("name")
@click.option("--key", "key_file", type=OUT_FILE, required=True, help="Where to write the key.")
@route_options
def operator(
    network: Path, name: str, key_file: Path, via: Path | None, save: Path | None, as_json: bool
) -> None:
    """Make an operator's key, and tell the nodes. NETWORK holds the root key."""
    from tocsin.comms.keys import Role
    from tocsin.comms.operators import Operator
    from tocsin.comms.updates import roster_update

    route, name = Route(via, save), name.strip()
    authority = route.load_authority(network)
    if key_file.exists():
        raise BadInput(f"{key_file}: exists already; name a new file")
    if name.casefold() in ("", *(member.name.casefold() for member in authority.roster.values())):
        raise BadInput(f"'{name}' is empty or on the roster already; choose another name")
    if not authority.roster:
        raise BadInput(f"{network}: the roster is empty; enrol a node first")
    keys = authority.enrol(name, next(iter(authority.roster.values())).place, Role.OPERATOR)
    Operator.of(keys).save(key_file, passphrase(new=True))
    authority.save_root(network)
    route.deliver(
        roster_update(authority), f"Wrote {key_file}, and a new roster.", as_json, id=keys.id
    )


@mesh.command(epilog="Example: tocsin mesh revoke ridge --key ann.key --via town/creek/node.yaml")
@click.argument("name")
@click.option("--key", "key_file", type=FILE, required=True, help="An operator's key.")
@route_options
def revoke(name: str, key_file: Path, via: Path | None, save: Path | None, as_json: bool) -> None:
    """Stop believing a node, for good. It can still listen, until `rekey`."""
    from tocsin.comms.operators import Operator
    from tocsin.comms.roster import named

    route, signer = Route(via, save), Operator.load(key_file, passphrase(new=False))
    member = named(route.trust.roster if route.trust else signer.roster, name)
    what = f"Signed the order to revoke {member.name} (id {member.id})."
    route.deliver(signer.revoke(member), what, as_json, id=member.id)


@mesh.command(epilog="Example: tocsin mesh rekey town --retire ridge --via town/creek/node.yaml")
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
@route_options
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

    route = Route(via, save)
    authority = route.load_authority(network)
    if save and not (retire or keep_all):
        raise BadInput(
            "with --save, no node can say who was revoked, and a stolen one would get the new key; "
            "add --retire NAME for each, or --keep-all"
        )
    names = route.retire(authority, retire, pardon=False)
    authority.change_network_key()
    authority.save_root(network)
    what = f"Made key {authority.epoch}, and retired {', '.join(names) or 'nobody'}."
    envelope = key_update(authority, 60.0 * after_min)
    route.deliver(envelope, what, as_json, epoch=authority.epoch, retired=names)


@mesh.command(epilog="Example: tocsin mesh roster town --via town/creek/node.yaml")
@network_argument
@click.option("--retire", multiple=True, metavar="NAME", help="Remove this node or operator.")
@click.option("--pardon", is_flag=True, help="Keep revoked nodes: their revoker's key was stolen.")
@route_options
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

    route = Route(via, save)
    authority = route.load_authority(network)
    names = route.retire(authority, retire, pardon)
    authority.save_root(network)
    count = len(authority.roster)
    what = f"Retired {', '.join(names) or 'nobody'}, which leaves {count} on the roster."
    route.deliver(roster_update(authority), what, as_json, members=count, retired=names)


@mesh.command(epilog="Example: tocsin mesh send order.signed --via node.yaml")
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
    Route(via, None).deliver(envelope, f"Read {signed_file}.", as_json)

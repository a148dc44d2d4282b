"""What the commands that sign share: an operator's key, and the way into the mesh."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.node import read_config
from tocsin.cli.shell import FILE, OUT_FILE, BadInput, json_option, print_json, say

if TYPE_CHECKING:
    from tocsin.comms.keys import Authority
    from tocsin.comms.operators import Operator
    from tocsin.comms.roster import Member
    from tocsin.comms.trust import Trust

PASSPHRASE_VARIABLE = "TOCSIN_PASSPHRASE"
network_argument = click.argument(
    "network", type=click.Path(exists=True, file_okay=False, path_type=Path)
)

key_option = click.option("--key", "key_file", type=FILE, required=True, help="An operator's key.")


def delivery_options(command: Callable[..., None]) -> Callable[..., None]:
    via = click.option("--via", type=FILE, metavar="NODE.yaml", help="A node on this computer.")
    save = click.option("--save", type=OUT_FILE, help="Or a file, for `tocsin mesh send`.")
    return via(save(json_option(command)))


class Delivery:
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

    def load_authority(self, network: Path) -> Authority:
        from tocsin.comms.keys import Authority, public_key
        from tocsin.comms.roster import ROOT_ID

        authority, root = Authority.load(network), self.trust and self.trust.member(ROOT_ID)
        if root and root.public_key != public_key(authority.root_key):
            raise BadInput(f"{network}: the node given with --via belongs to another network")
        return authority

    def retire(self, authority: Authority, names: tuple[str, ...], pardon: bool) -> list[str]:
        """Also those revoked, since an operator's orders lapse when the operator is retired."""
        gone = [authority.retire(name) for name in dict.fromkeys(names)]
        revoked = self.trust.barred & authority.roster.keys() if self.trust and not pardon else ()
        gone += [authority.retire_id(node_id) for node_id in sorted(revoked)]
        return [member.name for member in gone]

    def member(self, name: str, signer: Operator) -> Member:
        """By the node's roster if there is one, since a key file's may be old."""
        from tocsin.comms.roster import named

        return named(self.trust.roster if self.trust else signer.roster, name)

    def send(self, envelope: bytes, what: str, as_json: bool, **facts: Any) -> None:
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
    typed = os.environ.get(PASSPHRASE_VARIABLE)
    return typed or str(
        click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True)
    )


def unlock(key_file: Path) -> Operator:
    from tocsin.comms.operators import Operator

    return Operator.load(key_file, passphrase(new=False))

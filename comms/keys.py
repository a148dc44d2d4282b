"""A node's keys, and the authority that hands them out."""

import hashlib
import hmac
import os
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tocsin.comms.keyfiles import read_json, write_json
from tocsin.comms.roster import NODE_ID_MAX, Member, Role, named, roster_serial, verify
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import NodeId

if TYPE_CHECKING:
    from tocsin.runtime.sites import Site

__all__ = ["Authority", "Keys", "Member", "Role", "SignedRoster", "load_keys"]

NODE_KEY_NAME = "node.key"
ROOT_KEY_NAME = "root.key"
ROSTER_NAME = "roster.json"
KEY_BYTES = 32


class SignedRoster(msgspec.Struct, frozen=True):
    version: Literal[1]
    members: list[Member]
    retired: list[NodeId]  # An id is never used again.
    signature: bytes = b""

    @property
    def serial(self) -> int:
        return roster_serial(self.members, self.retired)

    @property
    def text(self) -> bytes:
        rows = [
            (m.id, m.name, m.role, float(m.place.lat), float(m.place.lon), m.public_key)
            for m in self.members
        ]
        return b"tocsin roster 1" + msgspec.msgpack.encode((rows, self.retired))


class _NodeKeyFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    id: NodeId
    signing_key: bytes
    network_key: bytes
    epoch: int
    wrapping_key: bytes
    root_public_key: bytes


class _RootKeyFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    signing_key: bytes
    network_key: bytes
    epoch: int


@dataclass(frozen=True)
class Keys:
    """All that one node needs to take part, as it was installed."""

    id: NodeId
    signing_key: Ed25519PrivateKey = field(repr=False)
    network_key: bytes = field(repr=False)
    epoch: int = field(repr=False)  # How often the network key had been changed.
    wrapping_key: bytes = field(repr=False)  # Known to the root too, which sends new keys under it.
    root_public_key: bytes = field(repr=False)
    roster: Mapping[NodeId, Member] = field(repr=False)
    retired: Set[NodeId] = field(repr=False)

    @property
    def member(self) -> Member:
        return self.roster[self.id]

    @property
    def network_id(self) -> str:
        """A public name for the network, so that several can share a broker."""
        return hashlib.sha256(self.root_public_key).hexdigest()[:8]


class Authority:
    """The root key, which stays on the installer's laptop and says who is in the network.

    After any change, call `save_root`. Running nodes learn of it from `updates.roster_update`.
    """

    def __init__(self, random_bytes: Callable[[int], bytes] = os.urandom) -> None:
        self.roster: dict[NodeId, Member] = {}
        self.retired: set[NodeId] = set()
        self.root_key = Ed25519PrivateKey.from_private_bytes(random_bytes(KEY_BYTES))
        self.network_key = random_bytes(KEY_BYTES)
        self.epoch = 0
        self._random_bytes = random_bytes

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """From the folder that `save_root` wrote."""
        folder = Path(folder)
        root = read_json(folder / ROOT_KEY_NAME, _RootKeyFile, "name the folder that holds it")
        _check_lengths(folder / ROOT_KEY_NAME, root.signing_key, root.network_key)
        self = cls()
        self.root_key = Ed25519PrivateKey.from_private_bytes(root.signing_key)
        self.network_key, self.epoch = root.network_key, root.epoch
        self.roster, self.retired = _load_roster(folder, public_key(self.root_key))
        return self

    def enrol(self, name: str, place: Place, role: Role = Role.NODE) -> Keys:
        node_id = len(self.roster) + len(self.retired) + 1
        if node_id > NODE_ID_MAX:
            raise InputError(f"a network holds at most {NODE_ID_MAX:,} nodes")
        signing_key = Ed25519PrivateKey.from_private_bytes(self._random_bytes(KEY_BYTES))
        self.roster[node_id] = Member(node_id, name, role, place, public_key(signing_key))
        shared = (self.network_key, self.epoch, self.wrapping_key(node_id))
        return Keys(
            node_id, signing_key, *shared, public_key(self.root_key), self.roster, self.retired
        )

    def enrol_site(self, site: Site) -> Keys:
        return self.enrol(site.name, site.place, Role.DRONE if site.is_drone else Role.NODE)

    def retire(self, name: str) -> Member:
        """Take the member with this name or id off the roster for good."""
        return self.retire_id(named(self.roster, name).id)

    def retire_id(self, node_id: NodeId) -> Member:
        self.retired.add(node_id)
        return self.roster.pop(node_id)

    def replace(self, name: str, place: Place | None = None) -> Keys:
        """Keys for a new box under an old name. It gets a new id, and the old key is retired."""
        old = self.retire(name)
        return self.enrol(old.name, place or old.place, old.role)

    def change_network_key(self) -> None:
        self.network_key, self.epoch = self._random_bytes(KEY_BYTES), self.epoch + 1

    def wrapping_key(self, node_id: NodeId) -> bytes:
        label = b"tocsin wrapping key 1" + node_id.to_bytes(2)
        return hmac.digest(self.root_key.private_bytes_raw(), label, "sha256")

    def signed_roster(self) -> SignedRoster:
        roster = SignedRoster(1, list(self.roster.values()), sorted(self.retired))
        return msgspec.structs.replace(roster, signature=self.root_key.sign(roster.text))

    def save_root(self, folder: Path) -> None:
        """Write the root key, and the roster as it stands now."""
        root = _RootKeyFile(1, self.root_key.private_bytes_raw(), self.network_key, self.epoch)
        write_json(folder / ROSTER_NAME, self.signed_roster())
        write_json(folder / ROOT_KEY_NAME, root)

    def save_node(self, keys: Keys, folder: Path) -> None:
        """Write one node's key, and the roster as it stands now."""
        write_json(folder / ROSTER_NAME, self.signed_roster())
        secrets = (keys.signing_key.private_bytes_raw(), keys.network_key, keys.epoch)
        own = _NodeKeyFile(1, keys.id, *secrets, keys.wrapping_key, keys.root_public_key)
        write_json(folder / NODE_KEY_NAME, own)


def load_keys(folder: Path) -> Keys:
    path = folder / NODE_KEY_NAME
    own = read_json(path, _NodeKeyFile)
    _check_lengths(path, own.signing_key, own.network_key, own.wrapping_key, own.root_public_key)
    roster, retired = _load_roster(folder, own.root_public_key)
    signing_key = Ed25519PrivateKey.from_private_bytes(own.signing_key)
    if own.id not in roster or roster[own.id].public_key != public_key(signing_key):
        raise InputError(f"{folder / ROSTER_NAME}: does not list this node's key")
    shared = (own.network_key, own.epoch, own.wrapping_key, own.root_public_key)
    return Keys(own.id, signing_key, *shared, roster, retired)


def public_key(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def _load_roster(folder: Path, root_public_key: bytes) -> tuple[dict[NodeId, Member], set[NodeId]]:
    signed = read_json(folder / ROSTER_NAME, SignedRoster)
    if not verify(root_public_key, signed.signature, signed.text):
        raise InputError(
            f"{folder / ROSTER_NAME}: edited, or from another network; copy it again from the "
            "folder that `tocsin init` wrote"
        )
    return {member.id: member for member in signed.members}, set(signed.retired)


def _check_lengths(path: Path, *keys: bytes) -> None:
    if any(len(key) != KEY_BYTES for key in keys):
        raise InputError(f"{path}: damaged; copy it again")

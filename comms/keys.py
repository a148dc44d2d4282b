"""Who is in the network, and the keys that prove it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import NodeId

NODE_KEY_NAME = "node.key"
ROOT_KEY_NAME = "root.key"
ROSTER_NAME = "roster.json"
NODE_ID_MAX = 0xFFFF
SIGNATURE_BYTES = 64

T = TypeVar("T")


class Role(StrEnum):
    NODE = "node"
    DRONE = "drone"
    OPERATOR = "operator"


class Member(msgspec.Struct, frozen=True):
    id: NodeId
    name: str
    role: Role
    place: Place
    public_key: bytes


class _RosterFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    members: list[Member]
    signature: bytes


class _NodeKeyFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    id: NodeId
    signing_key: bytes
    network_key: bytes
    root_public_key: bytes


class _RootKeyFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    signing_key: bytes
    network_key: bytes


@dataclass(frozen=True)
class Keys:
    """All that one node needs to take part."""

    id: NodeId
    signing_key: Ed25519PrivateKey = field(repr=False)
    network_key: bytes = field(repr=False)
    root_public_key: bytes = field(repr=False)
    roster: Mapping[NodeId, Member] = field(repr=False)

    @property
    def member(self) -> Member:
        return self.roster[self.id]

    @property
    def network_id(self) -> str:
        """A public name for the network, so that several can share a broker."""
        return hashlib.sha256(self.root_public_key).hexdigest()[:8]


class Authority:
    """The root key, which stays on the installer's laptop and says who is in the network."""

    def __init__(self, random_bytes: Callable[[int], bytes] = os.urandom) -> None:
        self.roster: dict[NodeId, Member] = {}
        self._random_bytes = random_bytes
        self._root = Ed25519PrivateKey.from_private_bytes(random_bytes(32))
        self._network_key = random_bytes(32)

    def enrol(self, name: str, place: Place, role: Role = Role.NODE) -> Keys:
        node_id = max(self.roster, default=0) + 1
        if node_id > NODE_ID_MAX:
            raise InputError(f"a network holds at most {NODE_ID_MAX:,} nodes")
        signing_key = Ed25519PrivateKey.from_private_bytes(self._random_bytes(32))
        self.roster[node_id] = Member(node_id, name, role, place, _public(signing_key))
        return Keys(node_id, signing_key, self._network_key, _public(self._root), self.roster)

    def save_root(self, folder: Path) -> None:
        root = _RootKeyFile(1, self._root.private_bytes_raw(), self._network_key)
        _write_private(folder / ROOT_KEY_NAME, root)

    def save_node(self, keys: Keys, folder: Path) -> None:
        """Write one node's key, and the roster as it stands now."""
        members = list(self.roster.values())
        roster = _RosterFile(1, members, self._root.sign(_roster_text(members)))
        _write_private(folder / ROSTER_NAME, roster)
        secret = keys.signing_key.private_bytes_raw()
        own = _NodeKeyFile(1, keys.id, secret, keys.network_key, keys.root_public_key)
        _write_private(folder / NODE_KEY_NAME, own)


def load_keys(folder: Path) -> Keys:
    own = _read(folder / NODE_KEY_NAME, _NodeKeyFile)
    if {len(own.signing_key), len(own.network_key), len(own.root_public_key)} != {32}:
        raise InputError(f"{folder / NODE_KEY_NAME}: damaged; copy it again")
    signed = _read(folder / ROSTER_NAME, _RosterFile)
    if not verify(own.root_public_key, signed.signature, _roster_text(signed.members)):
        raise InputError(
            f"{folder / ROSTER_NAME}: edited, or from another network; copy it again from the "
            "folder that `tocsin init` wrote"
        )
    roster = {member.id: member for member in signed.members}
    signing_key = Ed25519PrivateKey.from_private_bytes(own.signing_key)
    if own.id not in roster or roster[own.id].public_key != _public(signing_key):
        raise InputError(f"{folder / ROSTER_NAME}: does not list this node's key")
    return Keys(own.id, signing_key, own.network_key, own.root_public_key, roster)


@lru_cache(maxsize=256)  # In a simulation, every node checks the same signatures.
def verify(public_key: bytes, signature: bytes, text: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, text)
    except InvalidSignature:
        return False
    return True


def _public(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def _roster_text(members: Iterable[Member]) -> bytes:
    rows = [(m.id, m.name, m.role, m.place.lat, m.place.lon, m.public_key) for m in members]
    return b"tocsin roster 1" + msgspec.msgpack.encode(rows)


def _read(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `tocsin init` makes keys") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: damaged, or from a newer Tocsin: {error}") from None


def _write_private(path: Path, content: msgspec.Struct) -> None:
    """Whole or not at all, and never readable by others, even for a moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)

"""Who is in the network."""

from collections.abc import Mapping, Sized
from enum import StrEnum

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import NodeId

NODE_ID_MAX = 0xFFFF
ROOT_ID = 0  # The origin of what the root key signs.
SIGNATURE_BYTES = 64


class Role(StrEnum):
    NODE = "node"
    DRONE = "drone"
    OPERATOR = "operator"
    ROOT = "root"  # The installer's key, which is on no roster.


class Member(msgspec.Struct, frozen=True):
    id: NodeId
    name: str
    role: Role
    place: Place
    public_key: bytes


def roster_serial(members: Sized, retired: Sized) -> int:
    """Enrolling adds one to it, and so does retiring."""
    return len(members) + 2 * len(retired)


def named(roster: Mapping[NodeId, Member], name: str) -> Member:
    """The member with this name, in any letter case, or else with this id."""
    wanted = name.strip().casefold()
    found = [member for member in roster.values() if member.name.casefold() == wanted]
    found = found or [member for member in roster.values() if str(member.id) == wanted]
    if len(found) > 1:
        ids = ", ".join(str(member.id) for member in found)
        raise InputError(f"several members are called '{name}'; give one of their ids: {ids}")
    if not found:
        names = [member.name for member in roster.values()]
        raise InputError(f"the roster has no '{name}'; {suggest(name, names)}")
    return found[0]


def verify(public_key: bytes, signature: bytes, text: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, text)
    except InvalidSignature:
        return False
    return True

"""What the mesh says to other agents, and to its links, numbered in the order of the config."""

import math
from collections.abc import Mapping
from typing import ClassVar

import msgspec

from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared


class LinkState(Message, frozen=True):
    link: int
    up: bool


class LinkQuery(Message, frozen=True):
    """Asks every link for its `LinkState`."""


class FrameIn(Message, frozen=True):
    link: int
    frame: bytes
    rssi_dbm: float | None = None
    delay_s: float = 0.0


class FrameOut(Message, frozen=True):
    link: int
    frame: bytes


class FrameSent(Message, frozen=True):
    """The link is free for another frame."""

    link: int
    failed: bool = False
    unbilled: bool = False  # It is known not to have arrived.


class Neighbour(msgspec.Struct, frozen=True):
    id: NodeId
    name: str
    link: str
    rssi_dbm: float | None


class MeshState(Retained, frozen=True):
    neighbours: tuple[Neighbour, ...]
    counts: Mapping[str, int]  # Frames sent and received, and those dropped, by cause.
    key_epoch: int = 0  # How often the network key that it seals with had been changed.


class Revocation(Shared, frozen=True):
    """An operator's order to believe a node no more. Its key on the mesh is that node's id."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = math.inf


class Revoked(Retained, frozen=True):
    """Members that were revoked or retired. Forget whatever was `Heard` from them."""

    ids: frozenset[NodeId]


class Signed(Message, frozen=True):
    """Asks the mesh to spread what the root or an operator signed elsewhere."""

    envelope: bytes  # From `tocsin.comms.updates` or `tocsin.comms.operators`.


class Update(Message, frozen=True):
    """A large object signed by the root key: published once whole, and again at each start."""

    name: str
    version: int  # Rises with each update of this name.
    content: bytes


class SendParcel(Message, frozen=True):
    """Asks the mesh to carry a large object to every node, in place of the last of this name."""

    name: str
    content: bytes


class Parcel(Message, frozen=True):
    """A large object signed by a node, this one included. It is published like an `Update`."""

    origin: NodeId
    name: str
    version: int
    content: bytes

"""Between the mesh agent and its links, which are numbered in the order of the config."""

from collections.abc import Mapping

import msgspec

from tocsin.runtime.messages.base import Message, NodeId, Retained


class LinkState(Message, frozen=True):
    link: int
    up: bool


class LinkQuery(Message, frozen=True):
    """Asks every link for its `LinkState`."""


class FrameIn(Message, frozen=True):
    link: int
    frame: bytes
    rssi_dbm: float | None = None


class FrameOut(Message, frozen=True):
    link: int
    frame: bytes


class FrameSent(Message, frozen=True):
    """The link is free for another frame."""

    link: int
    failed: bool = False


class Neighbour(msgspec.Struct, frozen=True):
    id: NodeId
    name: str
    link: str
    rssi_dbm: float | None


class MeshState(Retained, frozen=True):
    neighbours: tuple[Neighbour, ...]
    counts: Mapping[str, int]  # Frames sent and received, and those dropped, by cause.

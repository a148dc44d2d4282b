"""The kinds of message: local, retained, and shared over the mesh."""

from enum import IntEnum
from typing import ClassVar

import msgspec

from tocsin.runtime.geo import Place

type NodeId = int
SHARED_MAX_BYTES = 120


def clipped(text: str, size_bytes: int) -> str:
    """As much as fits in so many bytes of UTF-8."""
    return text.encode(errors="replace")[:size_bytes].decode(errors="ignore")


class Priority(IntEnum):
    """Lower goes on the air first, and is shed last."""

    ALERT = 0
    ROUTINE = 1
    BULK = 2


class Message(msgspec.Struct, frozen=True):
    """Subclass it and list the fields. Handlers subscribe to the exact class."""


class Retained(Message, frozen=True):
    """State rather than news: an agent that starts late, or restarts, gets the latest one."""


class Shared(Message, frozen=True, array_like=True, omit_defaults=True):
    """A message that `Agent.share` signs and sends to every node, where it arrives as `Heard`.

    The class name identifies it on the air, and fields go by position: add new ones last, with
    defaults.
    """

    priority: ClassVar[Priority] = Priority.ROUTINE
    lifetime_s: ClassVar[float] = 3600.0
    recalled_s: ClassVar[float] = 0.0  # How long after it expires a restarted agent still gets it.
    neighbours_only: ClassVar[bool] = False  # One hop, once, and unsigned: the cheapest there is.
    signed: ClassVar[bool] = True  # If not, any member could forge it, and a lost one stays lost.


class Heard[S: Shared](Message, frozen=True):
    """A shared message from any node, this one included. Subscribe to `Heard[YourType]`."""

    message: S
    origin: NodeId
    name: str
    role: str
    place: Place  # From the signed roster, not from the message.
    key: int
    version: int  # Rises with everything that its origin sends.
    sent_s: float  # On this node's timeline; minus infinity when that is unknown.

    @property
    def expires_s(self) -> float:
        return self.sent_s + self.message.lifetime_s


class Outgoing(Message, frozen=True):
    """Asks the mesh to share a message, in place of this node's last of that type and key."""

    kind: type[Shared]
    key: int
    body: bytes

    @classmethod
    def of(cls, message: Shared, key: int) -> Outgoing:
        """Encode here, so that a message which cannot travel fails in the agent that wrote it."""
        kind, body = type(message), msgspec.msgpack.encode(message)
        if len(body) > SHARED_MAX_BYTES:
            raise ValueError(
                f"{kind.__name__} takes {len(body)} bytes; a radio frame has room for "
                f"{SHARED_MAX_BYTES}"
            )
        if not 0 <= key < 1 << 32:
            raise ValueError(f"key {key} is not between 0 and 2**32")
        return cls(kind, key, body)

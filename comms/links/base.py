"""The link interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Protocol

from tocsin.comms.airtime import LORA_FRAME_MAX_BYTES, LoraSettings
from tocsin.runtime.devices import Device
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import NodeId

LORA_SEND_W = 0.67
TEXT_MAX_BYTES = 200  # As in Meshtastic's own apps: longer ones arrive less often.


class NotSentError(DeviceError):
    """The link is well, but surely did not deliver this frame, so no satellite will bill it."""


class Way(Enum):
    BOTH = auto()
    OUT = auto()  # An uplink: nothing comes back, so there is no gossip on it.
    IN = auto()  # The far end of an uplink.


@dataclass(frozen=True)
class LinkTraits:
    frame_max_bytes: int = LORA_FRAME_MAX_BYTES
    all_hear_all: bool = False  # As on a broker: relaying back onto the link would add nothing.
    airtime_s: Callable[[int], float] = lambda size_bytes: 0.0
    duty_cycle: float = 1.0
    send_w: float = LORA_SEND_W  # While on the air.
    frame_j: float = 0.0  # For each frame, on top of that.
    way: Way = Way.BOTH
    satellite_frames_per_day: int | None = None  # Only a satellite link has one.
    send_timeout_s: float = 30.0  # On top of the airtime.

    @classmethod
    def of_lora(cls, lora: LoraSettings) -> LinkTraits:
        return cls(airtime_s=_airtimes(lora), duty_cycle=lora.duty_cycle_allowed)

    def energy_j(self, size_bytes: int) -> float:
        return self.frame_j + self.send_w * self.airtime_s(size_bytes)


@cache
def _airtimes(lora: LoraSettings) -> Callable[[int], float]:
    return cache(lora.airtime_s)


class Port(Protocol):
    """A link's end of the node."""

    node_id: NodeId
    network_id: str

    def connected(self) -> None:
        """Say that `send` may be called from now on."""

    def received(self, frame: bytes, rssi_dbm: float | None = None, delay_s: float = 0.0) -> None:
        """`delay_s` is how long the frame was under way, on a link that stores and forwards."""

    def received_text(self, channel: int, sender: str, text: str, private: bool) -> None:
        """From a `TextLink`. `private` is whether the channel has a key of its own."""


class Link(Device, ABC):
    """Carries sealed frames to whoever can hear. It may lose, repeat or garble them.

    Raise `DeviceError` or `OSError` when the connection fails: the node calls `run` again, with
    backoff.
    """

    traits = LinkTraits()

    @abstractmethod
    async def run(self, port: Port) -> None:
        """Connect, call `port.connected()`, and pass on each frame heard until cancelled."""

    @abstractmethod
    async def send(self, frame: bytes) -> None:
        """Broadcast one frame, and return when the link is free for the next."""


class TextLink(Link, ABC):
    """It also reaches people's phones, out of the same airtime."""

    @abstractmethod
    async def send_text(self, channel: int, text: str) -> None: ...


class Inlet(Link, ABC):
    """The receiving end of other nodes' uplinks. The mesh never asks it to send."""

    traits = LinkTraits(way=Way.IN)

    async def send(self, frame: bytes) -> None:
        raise DeviceError("this link only receives")

"""The link interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tocsin.comms.airtime import LORA_FRAME_MAX_BYTES, LoraSettings
from tocsin.runtime.devices import Device
from tocsin.runtime.messages import NodeId

SEND_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class LinkTraits:
    frame_max_bytes: int = LORA_FRAME_MAX_BYTES
    all_hear_all: bool = False  # As on a broker: relaying back onto the link would add nothing.
    airtime_s: Callable[[int], float] = lambda size_bytes: 0.0
    duty_cycle: float = 1.0

    @classmethod
    def of_lora(cls, lora: LoraSettings) -> "LinkTraits":
        return cls(airtime_s=lora.airtime_s, duty_cycle=lora.duty_cycle_allowed)


class Port(Protocol):
    """A link's end of the node."""

    node_id: NodeId
    network_id: str

    def connected(self) -> None:
        """Say that `send` may be called from now on."""

    def received(self, frame: bytes, rssi_dbm: float | None = None) -> None: ...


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

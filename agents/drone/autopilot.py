"""What the companion needs of a vehicle. Nothing here can arm one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tocsin.runtime.devices import Device
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages.flight import Observation, Telemetry

if TYPE_CHECKING:
    from tocsin.agents.drone.routing import Item


class PilotsOwnError(DeviceError):
    """The pilot has armed the aircraft for a flight of their own."""


class Autopilot(Device, ABC):
    """Each call raises `DeviceError` or `OSError` if the vehicle refuses or does not answer."""

    @abstractmethod
    async def run(self, tell: Callable[[Telemetry | Observation], None]) -> None:
        """Connect, and pass on what the vehicle and its pilot say, until cancelled."""

    @abstractmethod
    async def load(self, mission: Sequence[Item], fence: Sequence[Item]) -> None:
        """Make this the mission, from its first item. Raises `PilotsOwnError`."""

    @abstractmethod
    async def unload(self) -> None:
        """Take our mission and fence away, and, once disarmed, put back what they displaced."""

    @abstractmethod
    async def start(self) -> None:
        """Begin the mission, on a vehicle that its pilot has armed."""

    @abstractmethod
    def tell_pilot(self, text: str) -> None: ...

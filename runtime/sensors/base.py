"""The sensor interface."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping, Sequence

from tocsin.runtime.devices import Device
from tocsin.runtime.messages.sensing import Channel


class Sensor(Device, ABC):
    """Give it `channels` and `read`. One that is costly to keep on can also rest and warm up."""

    channels: Sequence[Channel]
    warm_up_s: float = 0.0  # From `wake` until readings can be trusted.
    awake_w: float = 0.0  # What it draws between `wake` and `rest`.

    @abstractmethod
    def read(self) -> Mapping[str, float] | Awaitable[Mapping[str, float]]:
        """Values by channel name. Make it `async def` if it waits; raise if it cannot answer."""

    def wake(self) -> None:
        """Power up."""

    def rest(self) -> None:
        """Power down until the next `wake`."""

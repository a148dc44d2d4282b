"""The interface of whatever can switch a halted node on again."""

from abc import ABC, abstractmethod
from typing import Any

from tocsin.runtime.devices import Device


class Waker(Device, ABC):
    sentinel_sample_j: float | None = None  # For one that reads the sensors while the node is off.

    @abstractmethod
    async def halt(self, off_s: float, sentinel_interval_s: float | None) -> None:
        """Set the alarm, make sure of it, and only then power off. Raise to stay up."""

    async def probe(self) -> None:
        """Raise if `halt` would. It changes nothing."""

    @classmethod
    def standing_clock(cls, settings: Any) -> tuple[str, float] | None:
        """An era and Unix time, from a clock on the board that the kernel does not know."""
        return None

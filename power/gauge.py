"""The gauge interface, and the gauge that any computer with a battery has."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import NamedTuple

from tocsin.runtime.devices import Device
from tocsin.runtime.errors import DeviceError


class GaugeReading(NamedTuple):
    """Whatever the hardware can tell; the rest is None."""

    voltage_v: float | None = None
    battery_w: float | None = None  # Positive while charging.
    solar_w: float | None = None
    charge: float | None = None  # From a gauge that keeps its own count.
    temperature_c: float | None = None


class Gauge(Device, ABC):
    @abstractmethod
    def read(self) -> GaugeReading | Awaitable[GaugeReading]:
        """Make it `async def` if it waits; raise if it cannot answer."""


class SystemGauge(Gauge):
    """The battery that the operating system knows of, as on a laptop."""

    def read(self) -> GaugeReading:
        import psutil

        battery = psutil.sensors_battery()
        if battery is None:
            raise DeviceError("the operating system reports no battery")
        return GaugeReading(charge=battery.percent / 100)

"""Sensors that the kernel has drivers for, through IIO and hwmon."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from tocsin.runtime.errors import DeviceError, suggest
from tocsin.runtime.messages import Channel
from tocsin.runtime.node import Node
from tocsin.runtime.sensors.base import Sensor
from tocsin.runtime.settings import Problem, Section
from tocsin.runtime.sysfs import find_device, read_number

# For each quantity, the kernel's attribute and the factor from its unit to Tocsin's.
IIO = {
    "temperature": ("in_temp", 1e-3),
    "humidity": ("in_humidityrelative", 1e-3),
    "pressure": ("in_pressure", 10.0),
    "pm25": ("in_massconcentration_pm2p5", 1.0),
    "pm10": ("in_massconcentration_pm10", 1.0),
}
HWMON = {"temperature": ("temp1", 1e-3), "humidity": ("humidity1", 1e-3)}


class Converted(Section, frozen=True):
    """Any other attribute, such as the input of a converter that an analogue sensor feeds."""

    attribute: str  # Without its ending, as in `in_voltage0`.
    quantity: str
    scale: float = 1.0  # Applied after the kernel's own.
    offset: float = 0.0


class IioSettings(Section, frozen=True):
    known: ClassVar[dict[str, tuple[str, float]]] = IIO

    device: str
    quantities: tuple[str, ...] = ()
    converted: tuple[Converted, ...] = ()
    suffix: str = ""  # For the channels' names, to tell twins apart.
    sysfs: Path = Path("/sys")

    def problems(self) -> Iterator[Problem]:
        if not (self.quantities or self.converted):
            yield Problem("quantities", "lists nothing to read", suggest("", self.known))
        for name in self.quantities:
            if name not in self.known:
                yield Problem("quantities", f"'{name}' is not known", suggest(name, self.known))


class HwmonSettings(IioSettings, frozen=True):
    known: ClassVar[dict[str, tuple[str, float]]] = HWMON


class IioSensor(Sensor):
    settings: IioSettings
    folder = "bus/iio/devices"

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        known = settings.known
        usual = [Converted(known[name][0], name, known[name][1]) for name in settings.quantities]
        self._sources = {s.quantity + settings.suffix: s for s in (*usual, *settings.converted)}
        self.channels = [Channel(name, source.quantity) for name, source in self._sources.items()]

    async def read(self) -> dict[str, float]:
        return await asyncio.to_thread(self._read)  # A conversion may take a second.

    def _read(self) -> dict[str, float]:
        device = find_device(self.settings.sysfs / self.folder, self.settings.device)
        return {
            name: _value(device, source.attribute) * source.scale + source.offset
            for name, source in self._sources.items()
        }


class HwmonSensor(IioSensor):
    settings: HwmonSettings
    folder = "class/hwmon"


def _value(device: Path, attribute: str) -> float:
    if (value := read_number(device / f"{attribute}_input")) is not None:
        return value
    if (raw := read_number(device / f"{attribute}_raw")) is None:
        raise DeviceError(f"{device} gives no {attribute}; check its wiring, and that it has one")

    def shared(ending: str, default: float) -> float:
        """Channels of one type may share a scale or an offset."""
        stems = (attribute, attribute.rstrip("0123456789"))
        found = (read_number(device / f"{stem}_{ending}") for stem in stems)
        return next((number for number in found if number is not None), default)

    return (raw + shared("offset", 0.0)) * shared("scale", 1.0)

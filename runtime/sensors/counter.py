"""Pulses from a road tube, a loop or a beam, counted by the kernel's counter subsystem."""

from pathlib import Path
from typing import Any

from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Channel
from tocsin.runtime.node import Node
from tocsin.runtime.sensors.base import Sensor
from tocsin.runtime.settings import Positive, Section
from tocsin.runtime.sysfs import find_device, read_number, read_word


class CounterSettings(Section, frozen=True):
    device: str
    channel: str = "vehicle_count"
    pulses_per_vehicle: Positive = 1.0  # A tube counts axles.
    sysfs: Path = Path("/sys")


class PulseCounter(Sensor):
    """Vehicles a minute since the last reading, so that the pace of sampling does not matter."""

    settings: CounterSettings

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels = [Channel(settings.channel, "vehicle_count")]
        self._last: tuple[float, float] | None = None

    def read(self) -> dict[str, float]:
        settings, now_s, last = self.settings, self.node.now_s, self._last
        self._last = None
        folder = find_device(settings.sysfs / "bus/counter/devices", settings.device) / "count0"
        if read_word(folder / "enable") == "0":  # As interrupt-cnt is after each boot.
            last = None
            try:
                (folder / "enable").write_text("1")
            except OSError as error:
                raise DeviceError(f"{error}; let this user write to it, by a udev rule") from None
        if (pulses := read_number(folder / "count")) is None:
            raise DeviceError(f"{folder} gives no count")
        self._last = (now_s, pulses)
        if last is None or now_s <= last[0] or pulses < last[1]:  # It was reset, or it wrapped.
            return {}
        vehicles = (pulses - last[1]) / settings.pulses_per_vehicle
        return {settings.channel: 60 * vehicles / (now_s - last[0])}

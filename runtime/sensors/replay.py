"""A recorded log, played to the node as if it were happening now."""

from pathlib import Path
from typing import Any

from tocsin.runtime.errors import DeviceError
from tocsin.runtime.logs import read_log
from tocsin.runtime.node import Node
from tocsin.runtime.sensors.base import Sensor
from tocsin.runtime.settings import NonNegative, Positive, Section


class ReplaySettings(Section, frozen=True):
    file: Path
    speed: Positive = 1.0
    skip_h: NonNegative = 0.0
    gap_s: Positive = 7200.0  # A row older than this is no reading.
    repeat: bool = False


class ReplayedLog(Sensor):
    settings: ReplaySettings
    simulated = True

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self._log = read_log(settings.file)
        self.channels = self._log.channels
        self._began_s = node.now_s

    def read(self) -> dict[str, float]:
        settings, times_s = self.settings, self._log.times_s
        played_s = settings.skip_h * 3600 + (self.node.now_s - self._began_s) * settings.speed
        if settings.repeat:
            played_s %= times_s[-1] - times_s[0] + 1
        row = times_s.searchsorted(times_s[0] + played_s, "right") - 1
        if times_s[0] + played_s - times_s[row] > settings.gap_s:
            raise DeviceError(
                "the log has ended" if row == len(times_s) - 1 else "a gap in the log"
            )
        names = (channel.name for channel in self.channels)
        return dict(zip(names, self._log.values[row].tolist(), strict=True))

"""Simulated hardware in real time, for running `tocsin node` on a desk."""

import time
from pathlib import Path
from random import Random
from typing import Any

from tocsin.power.battery import BatterySettings
from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor
from tocsin.runtime.settings import NonNegative, Section
from tocsin.sim.hardware import HardwareSettings, Supply
from tocsin.sim.sensor import CHANNELS, SensorModel

CLEAN_AIR = {"pm25": 5.0, "co": 0.15, "temperature": 22.0, "humidity": 35.0}
PLUME = {"pm25": 400.0, "co": 4.0}
DESK_LOAD_W = 0.7


class DeskSensorSettings(Section, frozen=True):
    fire_after_s: NonNegative | None = None  # From the first reading, however slow the start.
    fire_file: Path | None = None  # There is smoke while this file exists.


class DeskSensor(Sensor):
    settings: DeskSensorSettings
    channels = CHANNELS
    simulated = True

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self._model = SensorModel(Random(node.name))
        self._began_s: float | None = None

    def read(self) -> dict[str, float]:
        after_s, file = self.settings.fire_after_s, self.settings.fire_file
        if self._began_s is None:
            self._began_s = self.node.now_s
        age_s = self.node.now_s - self._began_s
        burning = (after_s is not None and age_s >= after_s) or (file and file.exists())
        return self._model.measure(CLEAN_AIR | PLUME if burning else CLEAN_AIR, age_s, warmth=1.0)


class DeskGauge(Gauge):
    """The default battery and panel, under a sun that follows the computer's clock."""

    settings: HardwareSettings

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self._supply = Supply(settings, BatterySettings(), Random(node.name))
        self._supply.draw("node", DESK_LOAD_W, node.now_s)

    def read(self) -> GaugeReading:
        daylight = 8 <= time.localtime().tm_hour < 17
        self._supply.expose(500.0 * daylight, CLEAN_AIR["temperature"], self.node.now_s)
        return self._supply.read_gauge(self.node.now_s)

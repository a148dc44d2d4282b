"""Drivers for a station's simulated hardware, behind the interfaces that real ones have."""

import asyncio
import math
from typing import Any, cast

from tocsin.comms.links import Link, LinkTraits, Port
from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.power.waker import Waker
from tocsin.runtime.devices import Device
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor
from tocsin.sim import sensor
from tocsin.sim.hardware import RADIO_LISTEN_W, RADIO_SEND_W
from tocsin.sim.station import Station


class _OnStation(Device):
    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.station = cast(Station, node.platform)
        self.network = self.station.network


class AirSensor(_OnStation, Sensor):
    channels = sensor.CHANNELS
    warm_up_s = sensor.WARM_UP_S
    awake_w = sensor.AWAKE_W
    _woke_s = math.inf
    _last: dict[str, float] | None = None

    def wake(self) -> None:
        self._woke_s = min(self._woke_s, self.network.now_s)
        self.station.supply.draw("sensor", self.awake_w, self.network.now_s)

    def rest(self) -> None:
        self._woke_s = math.inf
        self.station.supply.draw("sensor", 0.0, self.network.now_s)

    def read(self) -> dict[str, float]:
        station, now_s = self.station, self.network.now_s
        if station.sensor_fault == "dead":
            raise DeviceError("no answer")
        if station.sensor_fault is None or self._last is None:
            air = self.network.environment.air(station.index, now_s)
            warmth = max(now_s - self._woke_s, 0.0) / self.warm_up_s
            self._last = station.sensor.measure(air, now_s, warmth)
        return self._last


class SupplyGauge(_OnStation, Gauge):
    def read(self) -> GaugeReading:
        return self.station.supply.read_gauge(self.network.now_s)


class TimerWaker(_OnStation, Waker):
    async def halt(self, off_s: float, sentinel_interval_s: float | None) -> None:
        self.network.loop.call_soon(self.station.halt, off_s)


class LoraLink(_OnStation, Link):
    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.traits = LinkTraits.of_lora(self.network.channel.settings)

    async def run(self, port: Port) -> None:
        self.station.radio.listener = port.received
        self.station.supply.draw("radio", RADIO_LISTEN_W, self.network.now_s)
        port.connected()
        await asyncio.Future()

    async def send(self, frame: bytes) -> None:
        self.network.trace(self.station, frame)
        airtime_s = await self.network.channel.send(self.station.radio, frame)
        self.station.supply.spend(RADIO_SEND_W * airtime_s)

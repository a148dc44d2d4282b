"""Drivers for a station's simulated hardware, behind the interfaces that real ones have."""

import asyncio
from typing import Any, cast

from tocsin.comms.links import Link, LinkTraits, Port
from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.power.waker import Waker
from tocsin.runtime.devices import Device
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor
from tocsin.sim import sensor
from tocsin.sim.hardware import RADIO_LISTEN_W, RADIO_SEND_W
from tocsin.sim.station import Station


class OnStation(Device):
    simulated = True

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.station = cast(Station, node.platform)
        self.network = self.station.network


class AirSensor(OnStation, Sensor):
    warm_up_s = sensor.WARM_UP_S
    awake_w = sensor.AWAKE_W

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels = sensor.channels_for(self.network.environment.air(self.station.index, 0.0))

    def wake(self) -> None:
        self.station.power_sensor(True)

    def rest(self) -> None:
        self.station.power_sensor(False)

    def read(self) -> dict[str, float]:
        return self.station.read_sensor()


class SupplyGauge(OnStation, Gauge):
    def read(self) -> GaugeReading:
        return self.station.supply.read_gauge(self.network.now_s)


class TimerWaker(OnStation, Waker):
    async def halt(self, off_s: float, sentinel_interval_s: float | None) -> None:
        self.network.loop.call_soon(self.station.halt, off_s)


class LoraLink(OnStation, Link):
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

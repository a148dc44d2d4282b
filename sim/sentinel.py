"""The sentinel's own firmware, on a simulated station's sensor and supply."""

import asyncio
from functools import cache
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from tocsin.agents.config import NodeConfig
from tocsin.agents.sentinel.drivers import Reply, SentinelSensor, SentinelWaker, Wire, read_reply
from tocsin.agents.sentinel.export import LIMITS, RISES, pack_student
from tocsin.agents.sentinel.firmware import lines
from tocsin.agents.sentinel.firmware.lookout import Lookout
from tocsin.agents.sentinel.firmware.sentinel import Hardware, Sentinel
from tocsin.agents.sentinel.firmware.student import Student
from tocsin.models.folder import SHIPPED, Model
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.node import Node
from tocsin.runtime.settings import Plugin
from tocsin.sim import sensor
from tocsin.sim.hardware import SENTINEL_W
from tocsin.sim.station import Station


@cache
def _student(folder: Path) -> Student:
    return Student(pack_student(Model.read(folder)))


class SimulatedBoard(Hardware, Wire):
    """Both ends of the sentinel: its pins, and its wire to the computer."""

    warm_up_s = round(sensor.WARM_UP_S)

    def __init__(self, station: Station) -> None:
        self._station = station
        lookout = Lookout(_student(station.config.detection.model or SHIPPED), RISES, LIMITS)
        self._firmware = Sentinel(self, lookout, "simulated")

    @classmethod
    def of(cls, node: Node) -> SimulatedBoard:
        """It outlives the node's halts, but not a loss of power."""
        station = cast(Station, node.platform)
        station.sentinel = station.sentinel or cls(station)
        return station.sentinel

    def power_computer(self, on: bool) -> None:
        if on and self._station.halted:
            self._station.wake_after(0.0)

    def power_sensors(self, on: bool) -> None:
        self._station.power_sensor(on)

    def read(self) -> dict[str, float]:
        try:
            return self._station.read_sensor()
        except DeviceError:
            return {}

    def tell(self, order: dict[str, Any]) -> None:
        self._firmware.answer(lines.encode(order), round(self._station.network.now_s))

    async def ask(self, request: dict[str, Any]) -> Reply:
        now_s = round(self._station.network.now_s)
        return read_reply(self._firmware.answer(lines.encode(request), now_s)) or Reply("")

    def take_over(self) -> None:
        self._station.halt(None)
        self._station.supply.draw("sentinel", SENTINEL_W, self._station.network.now_s)
        self._tick()

    def _tick(self) -> None:
        network = self._station.network
        alive = self._station.sentinel is self
        if alive and (due_s := self._firmware.tick(round(network.now_s))) is not None:
            network.loop.call_at(due_s, self._tick)


class _Sensor(SentinelSensor):
    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels, self.wire = list(sensor.CHANNELS), SimulatedBoard.of(node)


class _Waker(SentinelWaker):
    async def probe(self) -> None:
        """It has no port to look for."""

    async def halt(self, off_s: float, sentinel_interval_s: float | None) -> None:
        self.wire = board = SimulatedBoard.of(self.node)
        await self.set_alarm(round(off_s), sentinel_interval_s)
        asyncio.get_running_loop().call_soon(board.take_over)


def with_sentinel(config: NodeConfig) -> NodeConfig:
    sensor = Plugin("air", _Sensor, _Sensor.settings_type()())
    return replace(config, sensors=(sensor,), waker=Plugin.of(_Waker))

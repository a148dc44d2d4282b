"""The computer's side of the sentinel, which is both its sensor and its waker."""

import asyncio
import threading
import time
from pathlib import Path
from typing import Any

import msgspec
from serial import Serial

from tocsin.agents.sentinel.firmware import lines
from tocsin.agents.sentinel.firmware.sentinel import BUFFER_SAMPLES
from tocsin.power.drivers.wakers import AlarmWaker, HaltSettings
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Backlog, Channel
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor
from tocsin.runtime.settings import NonNegative, Section

DEVICE = Path("/dev/serial0")
REPLY_WAIT_S = 4.0  # A reading waits for the particle counter's next frame.
PMS5003_W = 0.5
WARM_UP_S = 30.0


class Reply(msgspec.Struct, frozen=True):
    """Each request fills the fields that it asks for."""

    did: str
    version: int = 0
    era: str = ""
    unix_s: int = 0
    values: dict[str, float] = {}
    samples: tuple[tuple[float, dict[str, float]], ...] = ()  # With their ages.


def read_reply(line: bytes) -> Reply | None:
    """None for noise, and for what no sentinel says."""
    try:
        return msgspec.convert(lines.decode(line), Reply)
    except ValueError, RecursionError:
        return None


class Wire:
    """The port is open only for each exchange, so the sensor and the waker can share it."""

    _turn = threading.Lock()

    def __init__(self, device: Path) -> None:
        self._device = device

    def tell(self, order: dict[str, Any]) -> None:
        with Serial(str(self._device), lines.BAUD, write_timeout=1) as port:
            port.write(lines.encode(order))

    async def ask(self, request: dict[str, Any]) -> Reply:
        return await asyncio.to_thread(self.exchange, request)

    def exchange(self, request: dict[str, Any]) -> Reply:
        with self._turn, Serial(str(self._device), lines.BAUD, timeout=REPLY_WAIT_S) as port:
            for _ in range(2):
                port.write(lines.encode(request))
                deadline_s = time.monotonic() + REPLY_WAIT_S
                while time.monotonic() < deadline_s:
                    reply = read_reply(port.read_until(size=lines.LINE_MAX_BYTES))
                    if reply and reply.did == request["do"]:
                        return reply
        fix = "check TX and RX, and that it holds the files from `tocsin export`"
        raise DeviceError(f"no sentinel answers on {self._device}; {fix}")


class SentinelSensorSettings(Section, frozen=True):
    device: Path = DEVICE
    quantities: tuple[str, ...] = ("pm25", "temperature", "humidity", "pressure")
    warm_up_s: NonNegative = WARM_UP_S


class SentinelSensor(Sensor):
    settings: SentinelSensorSettings
    awake_w = PMS5003_W

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels = [Channel(name, name) for name in settings.quantities]
        self.warm_up_s = settings.warm_up_s
        self.wire = Wire(settings.device)
        self._handed_over = False

    def wake(self) -> None:
        self.wire.tell({"do": "sensors", "on": True})

    def rest(self) -> None:
        self.wire.tell({"do": "sensors", "on": False})

    async def read(self) -> dict[str, float]:
        if not self._handed_over:
            await self._take_over()
        values = (await self.wire.ask({"do": "read"})).values
        if not values:
            raise DeviceError("the sentinel's sensors are warming up, or do not answer it")
        return values

    async def _take_over(self) -> None:
        samples: list[tuple[float, dict[str, float]]] = []
        while page := (await self.wire.ask({"do": "buffer", "from": len(samples)})).samples:
            samples += [(self.node.now_s - age_s, values) for age_s, values in page]
            if len(samples) > BUFFER_SAMPLES:
                raise DeviceError("the sentinel's samples never end; export its files again")
        self._handed_over = True
        self.node.bus.publish(Backlog(tuple(samples)))
        self.wire.tell({"do": "forget"})


class SentinelWakerSettings(HaltSettings, frozen=True):
    device: Path = DEVICE
    sample_j: NonNegative = PMS5003_W * WARM_UP_S


class SentinelWaker(AlarmWaker):
    settings: SentinelWakerSettings

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.sentinel_sample_j = settings.sample_j
        self.wire = Wire(settings.device)

    @classmethod
    def standing_clock(cls, settings: SentinelWakerSettings) -> tuple[str, float]:
        hello = Wire(settings.device).exchange({"do": "hello", "unix_s": int(time.time())})
        if hello.version != lines.VERSION:
            raise DeviceError("the sentinel's files are of another version; export them again")
        return f"sentinel {hello.era}", hello.unix_s

    async def set_alarm(self, off_s: int, sentinel_interval_s: float | None) -> None:
        interval_s = round(sentinel_interval_s or 0)
        await self.wire.ask({"do": "halt", "off_s": off_s, "interval_s": interval_s})

    async def probe(self) -> None:
        await super().probe()
        await asyncio.to_thread(self.standing_clock, self.settings)

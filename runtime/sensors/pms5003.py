"""Plantower's PMS5003 particle counter, on a serial port."""

import asyncio
import struct
from pathlib import Path
from typing import Any

from serial import Serial

from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Channel
from tocsin.runtime.node import Node
from tocsin.runtime.sensors.base import Sensor
from tocsin.runtime.serial import open_serial
from tocsin.runtime.settings import NonNegative, Section

BAUD = 9600
FRAME_START = b"BM\x00\x1c"  # The length of the rest is part of it, which leaves out replies.
FRAME_REST_BYTES = 28
FRAME_WAIT_S = 5.0  # In steady air it sends one every 2.3 s.
SLEEP = bytes.fromhex("424d e4 0000 0173")
WAKE = bytes.fromhex("424d e4 0001 0174")


class Pms5003Settings(Section, frozen=True):
    device: Path
    warm_up_s: NonNegative = 30.0  # For the fan, says the manual.
    set_file: Path | None = None  # Takes 1 or 0 for the SET pin, in place of serial commands.
    suffix: str = ""  # For the channels' names, to tell twins apart.


async def next_frame(reader: asyncio.StreamReader) -> tuple[int, int]:
    """PM2.5 and PM10 from the next frame whose checksum fits."""
    while True:
        await reader.readuntil(FRAME_START)
        rest = await reader.readexactly(FRAME_REST_BYTES)
        *words, checksum = struct.unpack(">14H", rest)
        if checksum == sum(FRAME_START + rest[:-2]):
            return words[4], words[5]  # The values for outdoor air, not those at CF=1.


class Pms5003(Sensor):
    """The port is open only while it is used, so a sensor that is plugged in again just works."""

    settings: Pms5003Settings
    awake_w = 0.5

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels = [Channel(name + settings.suffix, name) for name in ("pm25", "pm10")]
        self.warm_up_s = settings.warm_up_s
        self._woke_s: float | None = None

    def wake(self) -> None:
        self._switch(on=True)
        self._woke_s = self.node.now_s

    def rest(self) -> None:
        self._woke_s = None
        self._switch(on=False)

    async def read(self) -> dict[str, float]:
        if self._woke_s is None:
            self.wake()
        assert self._woke_s is not None
        if self.node.now_s - self._woke_s < self.warm_up_s - 0.1:
            raise DeviceError("warming up")  # A cold counter reads low, like clean air.
        try:
            async with asyncio.timeout(FRAME_WAIT_S):
                async with open_serial(self.settings.device, BAUD) as (reader, _):
                    values = await next_frame(reader)
        except (OSError, EOFError, asyncio.LimitOverrunError) as error:
            self._woke_s = None
            what = "sends no frames" if isinstance(error, TimeoutError) else "was unplugged"
            raise DeviceError(f"{self.settings.device} {what}; check 5 V, TX and RX") from None
        return {channel.name: value for channel, value in zip(self.channels, values, strict=True)}

    def _switch(self, on: bool) -> None:
        if self.settings.set_file:
            self.settings.set_file.write_text(str(int(on)))
            return
        with Serial(str(self.settings.device), BAUD, write_timeout=1) as port:
            port.write(WAKE if on else SLEEP)

"""LoRa through an RNode, which speaks KISS."""

import asyncio
import math
import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tocsin.comms.airtime import LORA_FRAME_MAX_BYTES, LoraSettings
from tocsin.comms.links.base import LinkTraits, Port
from tocsin.comms.links.modem import Modem
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Problem

END, ESCAPE = b"\xc0", b"\xdb"
ESCAPED = {END: b"\xdb\xdc", ESCAPE: b"\xdb\xdd"}
UNESCAPED = {escaped: byte for byte, escaped in ESCAPED.items()}
RSSI_OFFSET_DB = 157
HEADER_BYTES = 1  # The modem's own. It splits a frame that would not fit beside it.
PREAMBLE_MIN_SYMBOLS, PREAMBLE_MIN_S = 18, 0.024
FREQUENCY_STEP_HZ = 100  # The chip rounds the frequency, and reports what it has made of it.
DETECT_TRIES = 4  # Opening the port restarts many boards.
ERRORS = {1: "the radio did not start", 2: "sending failed", 4: "its queue is full"}


class Command(IntEnum):
    DATA = 0x00
    FREQUENCY = 0x01
    BANDWIDTH = 0x02
    POWER = 0x03
    SPREADING_FACTOR = 0x04
    CODING_RATE = 0x05
    RADIO_STATE = 0x06
    DETECT = 0x08
    RSSI = 0x23
    RESET = 0x55
    ERROR = 0x90


class RNodeSettings(LoraSettings, frozen=True, kw_only=True):
    device: Path
    frequency_mhz: float  # No default is lawful everywhere.
    power_dbm: float = 14.0

    def problems(self) -> Iterator[Problem]:
        if not 137 <= self.frequency_mhz <= 3000:
            yield Problem("frequency_mhz", "is no LoRa frequency", "write it in MHz, as in 869.525")
        if not 0 <= self.power_dbm <= 30:
            yield Problem("power_dbm", "must be from 0 to 30", "try 14")


class RNodeLink(Modem[tuple[int, bytes]]):
    settings: RNodeSettings

    def __init__(self, node: Any, settings: RNodeSettings) -> None:
        super().__init__(node, settings)
        preamble = max(PREAMBLE_MIN_SYMBOLS, math.ceil(PREAMBLE_MIN_S / settings.symbol_s))
        on_air = replace(settings, preamble_symbols=preamble)
        self.traits = LinkTraits(
            frame_max_bytes=LORA_FRAME_MAX_BYTES - HEADER_BYTES,
            airtime_s=lambda size_bytes: on_air.airtime_s(size_bytes + HEADER_BYTES),
            duty_cycle=settings.duty_cycle_allowed,
        )
        self._rssi_dbm: float | None = None
        self._running = False

    def parse(self, buffer: bytearray, port: Port) -> None:
        *packets, buffer[:] = buffer.split(END)
        for packet in filter(None, packets):
            command = packet[0]
            data = re.sub(b"\xdb[\xdc\xdd]", lambda found: UNESCAPED[found[0]], bytes(packet[1:]))
            if command == Command.DATA and data:
                port.received(data, self._rssi_dbm)
                self._rssi_dbm = None
            elif command == Command.RSSI and len(data) == 1:
                self._rssi_dbm = float(data[0] - RSSI_OFFSET_DB)
            elif command == Command.ERROR and len(data) == 1:
                self.fail(ERRORS.get(data[0], f"error {data[0]}"))
            elif command == Command.RESET and data == b"\xf8" and self._running:
                self.fail("the modem restarted")
            else:
                self.replied((command, data))

    async def set_up(self) -> None:
        settings, self._running = self.settings, False
        await self._detect()
        for command, value, length in (
            (Command.FREQUENCY, round(settings.frequency_mhz * 1e6), 4),
            (Command.BANDWIDTH, settings.bandwidth_khz * 1000, 4),
            (Command.POWER, int(settings.power_dbm), 1),
            (Command.SPREADING_FACTOR, settings.spreading_factor, 1),
            (Command.CODING_RATE, settings.coding_rate, 1),
            (Command.RADIO_STATE, 1, 1),
        ):
            taken = await self._exchange(command, value.to_bytes(length))
            if abs(taken - value) > (FREQUENCY_STEP_HZ if command is Command.FREQUENCY else 0):
                raise DeviceError(f"asked for {command.name.lower()} {value}, but it set {taken}")
        self._running = True

    async def check(self) -> None:
        if await self._exchange(Command.RADIO_STATE, b"\xff") != 1:  # That value only asks.
            raise DeviceError("the modem restarted")

    async def transmit(self, frame: bytes) -> None:
        self.write(_packet(Command.DATA, frame))
        # It does not say when a frame has left. If it is still on afterwards, it has not lost it.
        await asyncio.sleep(self.traits.airtime_s(len(frame)))
        await self.check()

    async def _detect(self) -> None:
        for _ in range(DETECT_TRIES):
            self.write(_packet(Command.DETECT, b"\x73"))
            try:
                found = (Command.DETECT, b"\x46")
                await self.expect(found.__eq__, "detect", self.reply_timeout_s / 2)
            except DeviceError:
                continue
            return
        raise DeviceError("no RNode answers; check the port and the firmware")

    async def _exchange(self, command: Command, data: bytes) -> int:
        self.write(_packet(command, data))
        _, answer = await self.expect(
            lambda reply: (reply[0], len(reply[1])) == (command, len(data)), command.name.lower()
        )
        return int.from_bytes(answer)


def _packet(command: Command, data: bytes) -> bytes:
    return END + command.to_bytes() + re.sub(b"[\xc0\xdb]", lambda f: ESCAPED[f[0]], data) + END

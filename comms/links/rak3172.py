"""A LoRaWAN uplink through a RAK3172 with RUI3 firmware. lorawan.py is its other end."""

import asyncio
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from tocsin.comms.airtime import LoraSettings
from tocsin.comms.links import pieces
from tocsin.comms.links.base import LinkTraits, NotSentError, Way
from tocsin.comms.links.modem import AtModem
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Problem, Section

LORAWAN_BYTES = 13
JOIN_BYTES = 23
FRAME_MAX_BYTES = 240
PORT_DEFAULT = 84
BUSY_TRIES = 20


class Region(NamedTuple):
    band: int
    duty_cycle: float
    rates: tuple[tuple[int, Literal[125, 500], int], ...]  # Spreading factor, kHz, payload cap.


REGIONS = {
    "EU868": Region(
        4,
        0.01,
        ((12, 125, 51), (11, 125, 51), (10, 125, 51), (9, 125, 115), (8, 125, 242), (7, 125, 242)),
    ),
    "US915": Region(
        5, 0.1, ((10, 125, 11), (9, 125, 53), (8, 125, 125), (7, 125, 242), (8, 500, 242))
    ),
}


class RakSettings(Section, frozen=True):
    device: Path
    region: Literal["EU868", "US915"]
    data_rate: Annotated[int, msgspec.Meta(ge=0)] = 2
    f_port: Annotated[int, msgspec.Meta(ge=1, le=223)] = PORT_DEFAULT
    duty_cycle: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0  # Only ever lowers it.

    def problems(self) -> Iterator[Problem]:
        if self.data_rate >= (count := len(REGIONS[self.region].rates)):
            yield Problem("data_rate", f"{self.region} has 0 to {count - 1}", "lower it")


class RakLink(AtModem):
    """The modem keeps its own LoRaWAN keys, so none pass through here."""

    settings: RakSettings
    traits = LinkTraits(way=Way.OUT)
    event_timeout_s = 20.0
    busy_wait_s = 3.0

    def __init__(self, node: Any, settings: RakSettings) -> None:
        super().__init__(node, settings)
        self._region = REGIONS[settings.region]
        factor, bandwidth_khz, self._payload_max_bytes = self._region.rates[settings.data_rate]
        self._lora = LoraSettings(
            spreading_factor=factor, bandwidth_khz=bandwidth_khz, preamble_symbols=8
        )
        self._serials = itertools.count()
        self._duty_cycle = min(self._region.duty_cycle, settings.duty_cycle)
        self._join_gap_s = self._join_after_s = 0.0
        count = len(pieces.cut(bytes(FRAME_MAX_BYTES), self._payload_max_bytes, 0))
        self.traits = replace(
            self.traits,
            frame_max_bytes=FRAME_MAX_BYTES,
            airtime_s=self._airtime_s,
            duty_cycle=0.9 * self._duty_cycle,  # The rest is for joining.
            send_timeout_s=count * (self.event_timeout_s + BUSY_TRIES * self.busy_wait_s),
        )

    async def set_up(self) -> None:
        await self.command("AT")  # It may be asleep, or hold half a line.
        # Changing these two drops the session, and the first restarts the modem.
        for name, value in (("NWM", 1), ("BAND", self._region.band)):
            if await self._ask(name) != value:
                await self.require(f"AT+{name}={value}")
        # A fixed rate and no retries by the modem, or the airtime would be unknown.
        await self.require("AT+ADR=0")
        await self.require("AT+CFM=0")
        if not await self._ask("NJS"):
            await self._join()
        await self.require(f"AT+DR={self.settings.data_rate}")

    async def check(self) -> None:
        if not await self._ask("NJS"):
            raise DeviceError("the modem restarted, and must join again")

    async def transmit(self, frame: bytes) -> None:
        for piece in pieces.cut(frame, self._payload_max_bytes, next(self._serials)):
            for _ in range(BUSY_TRIES):
                status = (await self.command(f"AT+SEND={self.settings.f_port}:{piece.hex()}"))[-1]
                if not status.endswith("AT_BUSY_ERROR"):
                    break
                await asyncio.sleep(self.busy_wait_s)  # A receive window, or its own duty cycle.
            else:
                raise NotSentError("the modem stays busy")
            if not status.endswith("OK"):
                raise DeviceError(f"AT+SEND was answered {status!r}")
            await self.expect(
                lambda line: line.endswith("+EVT:TX_DONE"), "AT+SEND", self.event_timeout_s
            )

    async def _join(self) -> None:
        """With no gateway in reach, it tries ever less often, down to a tenth of the duty cycle."""
        now = asyncio.get_running_loop().time
        await asyncio.sleep(self._join_after_s - now())
        slowest = LoraSettings(spreading_factor=self._region.rates[0][0], bandwidth_khz=125)
        gap_max_s = slowest.airtime_s(JOIN_BYTES) / (0.1 * self._duty_cycle)
        self._join_gap_s = min(max(4 * self._join_gap_s, self.busy_wait_s), gap_max_s)
        self._join_after_s = now() + self._join_gap_s
        await self.require("AT+JOIN=1:0:10:0")  # Once, and not by itself at power-up.
        event = await self.expect(lambda line: "+EVT:JOIN" in line, "AT+JOIN", self.event_timeout_s)
        if not event.endswith("+EVT:JOINED"):
            raise DeviceError("could not join; check the modem's keys, and that a gateway is near")
        self._join_gap_s = 0.0

    async def _ask(self, name: str) -> int:
        for line in reversed((await self.require(f"AT+{name}=?"))[:-1]):
            if found := re.search(rf"(?:^|{name}=)(\d{{1,3}})$", line):
                return int(found[1])
        raise DeviceError(f"AT+{name} gave no number; the modem needs RUI3 firmware")

    def _airtime_s(self, size_bytes: int) -> float:
        parts = pieces.cut(bytes(size_bytes), self._payload_max_bytes, 0)
        return sum(self._lora.airtime_s(len(part) + LORAWAN_BYTES) for part in parts)

"""Iridium short burst data through a RockBLOCK. webhook.py is its other end."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tocsin.comms.links.base import LinkTraits, NotSentError, Way
from tocsin.comms.links.modem import AtModem
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Section

FRAME_MAX_BYTES = 340
SENT_MAX = 4  # The statuses up to this one mean that the message went.
REFUSALS = {
    12: "the message has too many segments",
    14: "the segment size is invalid",
    15: "access is denied; check the line rental",
    16: "the modem is locked",
}
SESSION_J = 20.0  # An assumption: about 1 W for 20 s.


class RockBlockSettings(Section, frozen=True):
    device: Path
    messages_per_day: Annotated[int, msgspec.Meta(ge=2)] = 20  # Each is billed.


class RockBlockLink(AtModem):
    settings: RockBlockSettings
    traits = LinkTraits(way=Way.OUT)
    baud = 19200
    line_end = b"\r"
    check_every_s = 900.0
    session_timeout_s = 90.0

    def __init__(self, node: Any, settings: RockBlockSettings) -> None:
        super().__init__(node, settings)
        self.traits = replace(
            self.traits,
            frame_max_bytes=FRAME_MAX_BYTES,
            frame_j=SESSION_J,
            satellite_frames_per_day=settings.messages_per_day,
            send_timeout_s=self.session_timeout_s + 30,
        )

    async def set_up(self) -> None:
        await self.command("AT")  # It may hold half a line.
        await self.require("ATE0")
        await self.require("AT&K0")  # No flow control: the board has three wires.

    async def check(self) -> None:
        await self.require("AT&K0")

    async def transmit(self, frame: bytes) -> None:
        await self.check()
        self.write(b"AT+SBDWB=%d\r" % len(frame))
        await self.expect(lambda line: line.endswith("READY"), "AT+SBDWB")
        self.write(frame + (sum(frame) & 0xFFFF).to_bytes(2))
        if not any(line.endswith("0") for line in await self.answer("AT+SBDWB")):
            raise NotSentError("the message was garbled on its way to the modem")
        lines = "\n".join(await self.require("AT+SBDIX", self.session_timeout_s))
        if not (found := re.search(r"\+SBDIX: *(\d{1,3}),", lines)):
            raise DeviceError("AT+SBDIX gave no status")
        if (status := int(found[1])) in REFUSALS:
            raise NotSentError(REFUSALS[status])
        if status > SENT_MAX:
            raise NotSentError(f"no satellite took the message (status {status})")

"""Keeps one link connected, and moves frames between it and the bus."""

import asyncio

from tocsin.agents.standard import describe
from tocsin.comms.keys import Keys
from tocsin.comms.links.base import Link, NotSentError, TextLink
from tocsin.runtime import Agent, on
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Fault, FrameIn, FrameOut, FrameSent, LinkQuery, LinkState
from tocsin.runtime.messages.people import TextIn, TextOut, TextSent

RETRY_MIN_S = 0.5
RETRY_MAX_S = 30.0


class LinkAgent(Agent):
    """It is also the link's `Port`."""

    settings: tuple[int, Keys]

    def start(self) -> None:
        self._number, keys = self.settings
        self.node_id, self.network_id = keys.id, keys.network_id
        name, self._link = self.node.devices(Link)[self._number]
        self._part = f"link {name}"
        self._up = self._send_failed = False
        self.spawn(self._stay_connected())

    def connected(self) -> None:
        self._set_up(True)
        self.publish(Fault(self._part, None))

    def received(self, frame: bytes, rssi_dbm: float | None = None, delay_s: float = 0.0) -> None:
        self.publish(FrameIn(self._number, frame, rssi_dbm, delay_s))

    def received_text(self, channel: int, sender: str, text: str, private: bool) -> None:
        self.publish(TextIn(self._number, channel, sender, text, private))

    @on
    async def transmit_text(self, out: TextOut) -> None:
        if out.link == self._number and isinstance(self._link, TextLink):
            try:
                async with asyncio.timeout(self._link.traits.send_timeout_s):
                    await self._link.send_text(out.channel, out.text)
            except (DeviceError, OSError) as error:
                self.publish(TextSent(self._number, describe(error)))
            else:
                self.publish(TextSent(self._number))

    @on
    def transmit(self, out: FrameOut) -> None:
        if out.link == self._number:
            self.spawn(self._send(out.frame))

    @on
    def tell_state(self, _: LinkQuery) -> None:
        self._set_up(self._up)

    async def _send(self, frame: bytes) -> None:
        traits = self._link.traits
        try:
            async with asyncio.timeout(traits.send_timeout_s + traits.airtime_s(len(frame))):
                await self._link.send(frame)
        except (DeviceError, OSError) as error:
            if self._up:
                self._send_failed = True
                self.publish(Fault(self._part, describe(error)))
            self.publish(FrameSent(self._number, True, isinstance(error, NotSentError)))
        else:
            if self._send_failed:
                self._send_failed = False
                self.publish(Fault(self._part, None))
            self.publish(FrameSent(self._number))

    async def _stay_connected(self) -> None:
        retry_s = RETRY_MIN_S
        while True:
            began_s = self.now_s
            try:
                await self._link.run(self)
            except (DeviceError, OSError) as error:
                self.publish(Fault(self._part, describe(error)))
            finally:
                self._set_up(False)
            if not self.running:  # A link that fails as it closes replaces the cancellation.
                return
            lasted = self.now_s - began_s > 2 * RETRY_MAX_S
            retry_s = RETRY_MIN_S if lasted else min(2 * retry_s, RETRY_MAX_S)
            # Jittered, so that a broker which comes back is not met by every node at once.
            await asyncio.sleep(retry_s * self.node.platform.random.uniform(0.5, 1.0))

    def _set_up(self, up: bool) -> None:
        self._up = up
        self.publish(LinkState(self._number, up))

"""Messages to and from one vehicle, over UDP, TCP or a serial port."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pymavlink.dialects.v20 import common as mav

from tocsin.runtime.errors import DeviceError
from tocsin.runtime.serial import open_serial

ADDRESS = re.compile(r"(udpin|udpout|tcp):\[?(.+?)\]?:(\d{1,5})")
TRIES = 6  # The protocol allows five retries.
WAITING_MAX = 256

type Packet = Any  # One of pymavlink's message classes, which are untyped.


class Connection(asyncio.DatagramProtocol):
    """It talks to the first autopilot that it hears, or to the one with the given system id."""

    def __init__(self, on_packet: Callable[[Packet], None], system: int | None) -> None:
        self.vehicle: tuple[int, int] | None = None  # Its system and component.
        self._on_packet = on_packet
        self._system = system
        self._codec = mav.MAVLink(self, system or 1, mav.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._codec.robust_parsing = True
        self._listeners: list[asyncio.Queue[Packet]] = []
        self._peer: Any = None
        self.write: Callable[[bytes], object] = lambda data: None

    async def run(self, address: str, baud: int) -> None:
        """Until cancelled. A lost line raises `OSError` or `DeviceError`."""
        kind, host, port = match.groups() if (match := ADDRESS.fullmatch(address)) else ("", "", 0)
        async with AsyncExitStack() as stack:
            if kind.startswith("udp"):
                end: Any = {"local_addr" if kind == "udpin" else "remote_addr": (host, int(port))}
                loop = asyncio.get_running_loop()
                udp, _ = await loop.create_datagram_endpoint(lambda: self, **end)
                stack.callback(udp.close)
                self.write = partial(self._send_datagram, udp)
                await asyncio.Future()
            if kind:
                reader, writer = await asyncio.open_connection(host, int(port))
                stack.callback(writer.close)
            else:
                reader, writer = await stack.enter_async_context(open_serial(Path(address), baud))
            self.write = writer.write
            while data := await reader.read(4096):
                self.datagram_received(data, None)
            raise DeviceError("the other end hung up")

    def _send_datagram(self, udp: asyncio.DatagramTransport, data: bytes) -> None:
        if peer := udp.get_extra_info("peername") or self._peer:
            udp.sendto(data, peer)

    def datagram_received(self, data: bytes, sender: Any) -> None:
        for packet in self._codec.parse_buffer(data) or ():
            source = packet.get_srcSystem(), packet.get_srcComponent()
            if self.vehicle is None and _is_autopilot(packet) and self._system in (None, source[0]):
                self.vehicle, self._codec.srcSystem = source, source[0]
            if source == self.vehicle:
                self._peer = sender
                for waiting in self._listeners if self.is_for_us(packet) else ():
                    if not waiting.full():
                        waiting.put_nowait(packet)
            self._on_packet(packet)

    def is_for_us(self, packet: Packet) -> bool:
        """A ground station may be in the middle of a transfer of its own on the same line."""
        codec = self._codec
        system, component = (getattr(packet, f"target_{to}", 0) for to in ("system", "component"))
        return system in (0, codec.srcSystem) and component in (0, codec.srcComponent)

    def send(self, packet: Packet) -> None:
        self._codec.send(packet)

    @asynccontextmanager
    async def exchange(self) -> AsyncIterator[Exchange]:
        """Collects what the vehicle says from now on, so that no quick answer is missed."""
        if self.vehicle is None:
            raise DeviceError("no autopilot has been heard")
        waiting = asyncio.Queue[Packet](WAITING_MAX)
        self._listeners.append(waiting)
        try:
            yield Exchange(self.vehicle, self.send, waiting)
        finally:
            self._listeners.remove(waiting)


class Exchange:
    def __init__(
        self,
        vehicle: tuple[int, int],
        send: Callable[[Packet], None],
        waiting: asyncio.Queue[Packet],
    ) -> None:
        self.vehicle = vehicle
        self.send = send
        self._waiting = waiting

    async def ask(
        self, question: Packet, answers: Callable[[Packet], bool], timeout_s: float
    ) -> Packet:
        """Send it, and again after each silence, until something answers it."""
        for _ in range(TRIES):
            self.send(question)
            try:
                async with asyncio.timeout(timeout_s):
                    while not answers(packet := await self._waiting.get()):
                        pass
                    return packet
            except TimeoutError:
                continue
        raise DeviceError(f"no answer to {question.get_type()} in {TRIES} tries")


def _is_autopilot(packet: Packet) -> bool:
    return bool(packet.get_type() == "HEARTBEAT" and packet.autopilot != mav.MAV_AUTOPILOT_INVALID)

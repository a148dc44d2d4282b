"""What the links on a serial port have in common."""

import asyncio
import os
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, ClassVar

from tocsin.comms.links.base import Link, NotSentError, Port
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.serial import open_serial

REPLIES_MAX = 64
BUFFER_MAX_BYTES = 4096


class Modem[Reply](Link):
    """One conversation at a time. Any surprise ends the connection, which is then set up afresh.

    That is the one way to recover from a modem that has reset, and so lost its settings.
    """

    baud: ClassVar[int] = 115200
    reply_timeout_s = 5.0
    check_every_s = 120.0  # A modem that has hung or reset need not say so.

    def __init__(self, node: Any, settings: Any) -> None:
        super().__init__(node, settings)
        self._turn = asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None

    @abstractmethod
    def parse(self, buffer: bytearray, port: Port) -> None:
        """Consume what is complete: pass frames to `port`, and the rest to `replied`."""

    @abstractmethod
    async def set_up(self) -> None: ...

    @abstractmethod
    async def check(self) -> None:
        """Raise `DeviceError` unless the modem is still as it was set up."""

    @abstractmethod
    async def transmit(self, frame: bytes) -> None: ...

    async def run(self, port: Port) -> None:
        try:
            await self._serve(port)
        except (DeviceError, OSError) as error:
            code = getattr(error, "errno", None)
            reason = os.strerror(code) if code else error
            raise DeviceError(f"{self.settings.device}: {reason}") from None

    async def send(self, frame: bytes) -> None:
        async with self._conversation():
            await self.transmit(frame)

    def write(self, data: bytes) -> None:
        """Start an exchange. Replies that nobody waited for are of no use now."""
        if self._writer is None:
            raise DeviceError("not connected")
        while not self._replies.empty():
            self._replies.get_nowait()
        self._writer.write(data)

    def replied(self, reply: Reply) -> None:
        if self._replies.qsize() >= REPLIES_MAX:
            self._replies.get_nowait()
        self._replies.put_nowait(reply)

    def fail(self, reason: str) -> None:
        if not self._failure.done():
            self._failure.set_result(reason)

    async def expect(
        self, wanted: Callable[[Reply], object], what: str, timeout_s: float | None = None
    ) -> Reply:
        """Skip replies until a wanted one."""
        try:
            async with asyncio.timeout(timeout_s or self.reply_timeout_s):
                while (reply := await self._replies.get()) is not None:
                    if wanted(reply):
                        return reply
        except TimeoutError:
            raise DeviceError(f"no answer to {what}") from None
        raise DeviceError("the connection was lost")

    @asynccontextmanager
    async def _conversation(self) -> AsyncIterator[None]:
        async with self._turn:
            if self._writer is None:
                raise DeviceError("not connected")
            connection = self._failure
            try:
                yield
            except NotSentError:
                raise
            except (DeviceError, asyncio.CancelledError) as error:
                if connection is self._failure:
                    self.fail(str(error) or "no answer in time")
                raise

    async def _serve(self, port: Port) -> None:
        async with open_serial(self.settings.device, self.baud) as (reader, writer):
            self._writer, self._failure = writer, asyncio.get_running_loop().create_future()
            self._replies: asyncio.Queue[Reply | None] = asyncio.Queue()
            tasks = [
                asyncio.create_task(job) for job in (self._read(reader, port), self._tend(port))
            ]
            try:
                jobs = [self._failure, *tasks]
                done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
                raise DeviceError(next(job for job in jobs if job in done).result())
            finally:
                self._writer = None
                self._replies.put_nowait(None)
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _tend(self, port: Port) -> str:
        async with self._conversation():
            await self.set_up()
        port.connected()
        while True:
            await asyncio.sleep(self.check_every_s)
            async with self._conversation():
                await self.check()

    async def _read(self, reader: asyncio.StreamReader, port: Port) -> str:
        buffer = bytearray()
        while chunk := await reader.read(BUFFER_MAX_BYTES):
            buffer += chunk
            self.parse(buffer, port)
            del buffer[:-BUFFER_MAX_BYTES]
        return "unplugged"


class AtModem(Modem[str]):
    """Lines of text. Noise may precede a reply on its line, so replies are matched at the end."""

    line_end: ClassVar[bytes] = b"\r\n"

    def parse(self, buffer: bytearray, port: Port) -> None:
        *lines, buffer[:] = buffer.replace(b"\r", b"\n").split(b"\n")
        for line in filter(None, lines):
            self.replied(line.decode("ascii", "replace").strip())

    async def command(self, text: str, timeout_s: float | None = None) -> list[str]:
        """Every line of the answer. The last ends with OK or an error."""
        self.write(text.encode() + self.line_end)
        return await self.answer(text.partition("=")[0], timeout_s)  # Arguments may be secret.

    async def answer(self, what: str, timeout_s: float | None = None) -> list[str]:
        lines: list[str] = []

        def ends(line: str) -> bool:
            lines[:] = [*lines[-REPLIES_MAX:], line]
            return line.endswith(("OK", "ERROR", "_JOINED", "_FOUND", "_OVERFLOW", "_SUPPORT"))

        await self.expect(ends, what, timeout_s)
        return lines

    async def require(self, text: str, timeout_s: float | None = None) -> list[str]:
        lines = await self.command(text, timeout_s)
        if not lines[-1].endswith("OK"):
            raise DeviceError(f"{text.partition('=')[0]} was answered {lines[-1]!r}")
        return lines

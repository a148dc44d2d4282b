"""What the standard agents are built on."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from tocsin.agents.config import NodeConfig
from tocsin.comms.keys import Keys, Role
from tocsin.runtime import Agent
from tocsin.runtime.errors import DeviceError, InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Notice
from tocsin.runtime.messages.base import clipped
from tocsin.runtime.messages.flight import Telemetry

READ_TIMEOUT_S = 10.0
NOTICE_MAX_BYTES = 110


class Setup(NamedTuple):
    config: NodeConfig
    keys: Keys
    model: bytes | None = None  # From an update, in place of the config's.
    safe_mode: bool = False


class StandardAgent(Agent):
    settings: Setup

    @property
    def is_mobile(self) -> bool:
        return self.settings.keys.member.role is not Role.NODE

    @property
    def whereabouts(self) -> Place | None:
        """A fixed node stands where the roster says. A mobile one may not know where it is."""
        if not self.is_mobile:
            return self.node.place
        telemetry: Telemetry = self.node.bus.latest(Telemetry) or Telemetry()
        return telemetry.place

    def notify(self, topic: int, text: str) -> None:
        """Tell the operator, wherever they ask. Empty text withdraws the topic's notice."""
        self.share(Notice(clipped(text, NOTICE_MAX_BYTES)), topic)

    def ask[T](
        self, part: str, read: Callable[[], T | Awaitable[T]], then: Callable[[T | None], None]
    ) -> None:
        """Read a device, at once if it can. A failure of any kind is a fault and a None."""

        def failed(error: Exception) -> None:
            self.report_fault(part, describe(error))
            then(None)

        def answered(answer: T) -> None:
            self.report_fault(part, None)
            then(answer)

        async def wait_for(begin: Callable[[], Awaitable[T]]) -> None:
            try:
                async with asyncio.timeout(READ_TIMEOUT_S):
                    answer = await begin()
            except Exception as error:
                return failed(error)
            return answered(answer)

        if inspect.iscoroutinefunction(read):  # Called in the task, which a halt may never start.
            return self.spawn(wait_for(read))
        try:
            outcome = read()
        except Exception as error:  # A broken driver must not take the other devices with it.
            return failed(error)
        if inspect.isawaitable(outcome):
            return self.spawn(wait_for(lambda: outcome))
        return answered(outcome)


def describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return (
        str(error)
        if isinstance(error, DeviceError | InputError)
        else f"{type(error).__name__}: {error}"
    )

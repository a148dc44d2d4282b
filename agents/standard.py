"""What the standard agents are built on."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from tocsin.agents.config import NodeConfig
from tocsin.comms.keys import Keys
from tocsin.runtime import Agent
from tocsin.runtime.errors import DeviceError, InputError
from tocsin.runtime.messages import Fault, Notice
from tocsin.runtime.messages.base import clipped

READ_TIMEOUT_S = 10.0
NOTICE_MAX_BYTES = 110

T = TypeVar("T")


class Setup(NamedTuple):
    config: NodeConfig
    keys: Keys
    model: bytes | None = None  # From an update, in place of the config's.
    safe_mode: bool = False


class StandardAgent(Agent):
    settings: Setup
    _faults: dict[str, str | None] | None = None

    def report_fault(self, part: str, reason: str | None) -> None:
        """Publish a fault, or with no reason its end, only when that is a change."""
        if self._faults is None:
            self._faults = {}
        if part not in self._faults or self._faults[part] != reason:
            self._faults[part] = reason
            self.publish(Fault(part, reason))

    def notify(self, topic: int, text: str) -> None:
        """Tell the operator, wherever they ask. Empty text withdraws the topic's notice."""
        self.share(Notice(clipped(text, NOTICE_MAX_BYTES)), topic)

    def ask(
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

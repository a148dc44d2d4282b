"""The agent: one job, done by handlers, timers and tasks that the supervisor owns."""

import asyncio
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache
from typing import TYPE_CHECKING, Any, get_origin, get_type_hints

from tocsin.runtime.annotations import unaliased
from tocsin.runtime.messages.base import Heard, Message, Outgoing, Shared
from tocsin.runtime.messages.sensing import Fault
from tocsin.runtime.settings import Configurable

if TYPE_CHECKING:
    from tocsin.runtime.node import Node

MAILBOX_MAX = 1000


def on[F: Callable[..., Any]](handler: F) -> F:
    """Mark a method as the handler of the message type that annotates its argument.

    A plain `def` is called directly and must be quick. An `async def` gets its messages one at a
    time in a task of its own; past 1,000 waiting, the oldest is shed.
    """
    handler.handles_messages = True  # type: ignore[attr-defined]
    return handler


class Timer:
    """One pending call, which can be moved or called off."""

    __slots__ = ("_agent", "_callback", "_handle", "due_s")

    def __init__(self, agent: Agent, callback: Callable[[], object]) -> None:
        self.due_s: float | None = None
        self._agent = agent
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None

    def set(self, due_s: float | None) -> None:
        """Fire at `due_s` on the node's timeline, or not at all."""
        if due_s == self.due_s:
            return
        if self._handle:
            self._handle.cancel()
        self._agent._timers.pop(self, None)
        self.due_s, self._handle = due_s, None
        if due_s is not None and self._agent.running:
            self._handle = self._agent.node.call_at(due_s, self._fire)
            self._agent._timers[self] = None

    def _fire(self) -> None:
        self.due_s = self._handle = None
        del self._agent._timers[self]
        try:
            self._callback()
        except Exception as error:
            self._agent._fail(error)


class Agent(Configurable):
    """Subclass it, set up state in `start`, and mark handlers with `@on`.

    An exception anywhere in an agent stops that agent alone. A fresh instance starts after a
    backoff, and is handed the retained messages and all that the mesh has `Heard`.
    """

    def __init__(self, node: Node, settings: Any, on_crash: Callable[[Exception], None]) -> None:
        self.node = node
        self.settings = settings
        self.publish: Callable[[Message], None] = node.bus.publish
        self.running = True
        self._on_crash = on_crash
        self._faults: dict[str, str | None] = {}
        self._unsubscribes: list[Callable[[], None]] = []
        # Dicts, not sets: the order of cancelling must not depend on memory addresses.
        self._timers: dict[Timer, None] = {}
        self._tasks: dict[asyncio.Task[Any], None] = {}

    def start(self) -> None:
        """Set up state and timers. Handlers are subscribed once this returns."""

    def save(self) -> None:
        """`put` what is worth keeping in the store. Runs before each batch, and on a clean stop."""

    def stop(self) -> None:
        """Tidy up. Runs on a clean stop only: a power cut gives no notice."""

    @property
    def now_s(self) -> float:
        """The node's timeline, which never runs backwards, even across a reboot."""
        return self.node.now_s

    def share(self, message: Shared, key: int = 0) -> None:
        """Send `message` to every node, in place of this node's last of that type and key."""
        self.publish(Outgoing.of(message, key))

    def subscribe(self, topic: Any, handler: Callable[[Any], object]) -> None:
        """What `@on` does, for one handler of several types."""
        if self.running:
            self._unsubscribes.append(self.node.bus.subscribe(topic, handler, self._fail))

    def report_fault(self, part: str, reason: str | None) -> None:
        """Publish a fault, or with no reason its end, only when that is a change."""
        if self._faults.get(part, "") != reason:
            self._faults[part] = reason
            self.publish(Fault(part, reason))

    def timer(self, callback: Callable[[], object]) -> Timer:
        """A timer that is not set yet."""
        return Timer(self, callback)

    def after(self, delay_s: float, callback: Callable[[], object]) -> Timer:
        timer = Timer(self, callback)
        timer.set(self.now_s + delay_s)
        return timer

    def every(self, interval_s: float, callback: Callable[[], object]) -> Timer:
        def tick() -> None:
            timer.set(self.now_s + interval_s)
            callback()

        timer = self.after(interval_s, tick)
        return timer

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` in a task that ends with this agent."""
        if not self.running:
            work.close()
            return
        task = asyncio.get_running_loop().create_task(work)
        self._tasks[task] = None
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        del self._tasks[task]
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._fail(error)

    def _attach(self) -> None:
        self.start()
        for name, topic in _handlers(type(self)):  # type: ignore[arg-type]
            handler = getattr(self, name)
            if inspect.iscoroutinefunction(handler):
                handler = _Mailbox(self, handler).put
            self.subscribe(topic, handler)
        if not self.running:  # A retained message crashed it while it subscribed.
            self._detach()

    def _detach(self) -> list[asyncio.Task[Any]]:
        """Cut the agent off, and return the tasks that are still winding down."""
        self.running = False
        while self._unsubscribes:
            self._unsubscribes.pop()()
        for timer in list(self._timers):
            timer.set(None)
        return [task for task in self._tasks if task.cancel()]

    def _fail(self, error: Exception) -> None:
        if self.running:
            self._detach()
            self._on_crash(error)


class _Mailbox:
    """Feeds an async handler in order. It has a task only while it has messages."""

    def __init__(self, agent: Agent, handler: Callable[[Any], Awaitable[object]]) -> None:
        self._agent = agent
        self._handler = handler
        self._waiting: deque[Message] = deque()
        self._busy = False

    def put(self, message: Message) -> None:
        # All messages here are of one type, so the oldest is the one to lose.
        if len(self._waiting) >= MAILBOX_MAX:
            self._waiting.popleft()
        self._waiting.append(message)
        if not self._busy:
            self._busy = True
            self._agent.spawn(self._work())

    async def _work(self) -> None:
        while self._waiting:
            await self._handler(self._waiting.popleft())
        self._busy = False


@cache
def _handlers(cls: type) -> list[tuple[str, Any]]:
    """Each handler's name and topic, in the order written."""
    handlers = []
    for name in dict.fromkeys(name for base in reversed(cls.__mro__) for name in vars(base)):
        method = getattr(cls, name)
        if getattr(method, "handles_messages", False):
            hints = [hint for key, hint in get_type_hints(method).items() if key != "return"]
            topic = unaliased(hints[0]) if len(hints) == 1 else None
            kind = get_origin(topic) or topic
            if not (isinstance(kind, type) and issubclass(kind, Message)) or topic is Heard:
                raise TypeError(
                    f"{cls.__name__}.{name} needs one argument annotated with a message type, "
                    f"as in `def {name}(self, sample: Sample)`"
                )
            if issubclass(kind, Shared):
                raise TypeError(f"{cls.__name__}.{name}: write Heard[{kind.__name__}]")
            handlers.append((name, topic))
    return handlers

"""The typed bus that joins the agents of one node."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, get_args, get_origin

from tocsin.runtime.messages.base import Heard, Message, Retained, Shared

BACKLOG_MAX = 10_000

type Handler = Callable[[Any], object]
type Subscription = tuple[Handler, Callable[[Exception], None]]


class BusOverflowError(Exception):
    """A handler published without end. It is raised in that handler, so only its agent fails."""


class Bus:
    """Delivers each message to its handlers by direct call, in the order published.

    A message published from a handler waits until the present one has reached everybody, so
    handlers never nest and all agents see one order.
    """

    def __init__(self) -> None:
        self._subscriptions: dict[object, tuple[Subscription, ...]] = {}
        self._backlog: deque[tuple[object, tuple[Subscription, ...]]] = deque()
        self._delivering = False
        self._retained: dict[object, Message] = {}
        self._taps: tuple[Subscription, ...] = ()
        self._shared_types: tuple[type[Shared], ...] = ()
        # Set by the mesh: what is already known of a shared type, for a late subscriber.
        self.recall: Callable[[type[Shared]], list[Heard[Any]]] = lambda _: []

    def subscribe(
        self, topic: Any, handler: Handler, on_error: Callable[[Exception], None]
    ) -> Callable[[], None]:
        """Call `handler` for a message class or a `Heard[...]`. Returns how to unsubscribe."""
        topic = _key(topic)
        if isinstance(topic, tuple) and topic not in self._subscriptions:
            self._shared_types += (topic[1],)
        subscription = (handler, on_error)
        self._subscriptions[topic] = (*self._subscriptions.get(topic, ()), subscription)
        known = self.recall(topic[1]) if isinstance(topic, tuple) else [self._retained.get(topic)]
        for message in filter(None, known):
            self._deliver(message, (subscription,))

        def unsubscribe() -> None:
            others = (other for other in self._subscriptions[topic] if other is not subscription)
            self._subscriptions[topic] = tuple(others)

        return unsubscribe

    def tap(self, handler: Handler, on_error: Callable[[Exception], None]) -> None:
        """Call `handler` for every message, for tests and traces."""
        self._taps += ((handler, on_error),)

    def publish(self, message: Message) -> None:
        topic: object = type(message)
        if topic is Heard:
            topic = (Heard, type(message.message))  # type: ignore[attr-defined]
        elif Retained in type(message).__mro__:  # Far quicker than isinstance on a Struct.
            self._retained[topic] = message
        self._deliver(message, self._taps + self._subscriptions.get(topic, ()))

    def latest(self, kind: type[Retained]) -> Any:
        """The last retained message of this class, or None."""
        return self._retained.get(kind)

    def shared_types(self) -> tuple[type[Shared], ...]:
        """The types that somebody here wants to hear from the mesh."""
        return self._shared_types

    def _deliver(self, message: object, subscriptions: tuple[Subscription, ...]) -> None:
        backlog = self._backlog
        if len(backlog) >= BACKLOG_MAX:
            raise BusOverflowError(f"{BACKLOG_MAX} messages are waiting")
        backlog.append((message, subscriptions))
        if not self._delivering:
            self._drain()

    def _drain(self) -> None:
        backlog = self._backlog
        self._delivering = True
        try:
            # Bounded, so that agents in an endless exchange cannot starve timers and links.
            for _ in range(BACKLOG_MAX):
                if not backlog:
                    return
                message, subscriptions = backlog.popleft()
                for handler, on_error in subscriptions:
                    try:
                        handler(message)
                    except Exception as error:
                        on_error(error)
            asyncio.get_running_loop().call_soon(self._drain)
        finally:
            self._delivering = False


def _key(topic: Any) -> object:
    return (Heard, *get_args(topic)) if get_origin(topic) is Heard else topic

"""All that the gateway shows, as plain data, and who has yet to see which part."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from tocsin.agents.gateway.history import Event, History
from tocsin.comms.held import Held
from tocsin.comms.roster import Member
from tocsin.runtime.messages import NodeId

if TYPE_CHECKING:
    from tocsin.agents.gateway.town import TownMap

NODES_EVERY_S = 1.0  # Readings go in batches; anything else goes at once.
PAUSE_S = 0.05
EVENTS_KEPT, EVENTS_SHOWN = 1000, 60
LISTS = ("hazards", "warnings", "burns", "closures", "drones", "patterns", "events")


class NodeView(msgspec.Struct):
    id: NodeId
    name: str
    lat: float
    lon: float
    state: Literal["waiting", "ok", "fault", "silent", "revoked"] = "waiting"
    heard: str | None = None
    readings: Mapping[str, float] = {}
    imputed: Mapping[str, float] = {}
    charge_percent: int | None = None
    hours_left: int | None = None
    mode: str | None = None
    neighbours: tuple[NodeId, ...] = ()
    faults: str = ""
    notices: tuple[str, ...] = ()


class Board:
    """Readers pull what changed since they last looked, so a slow one costs no memory."""

    def __init__(self, history: History, wall_s: Callable[[], float]) -> None:
        self.history = history
        self.wall_s = wall_s
        self.network_id = ""
        self.roster: Mapping[NodeId, Member] = {}
        self.held = Held()
        self.town: TownMap | None = None
        self.nodes: dict[NodeId, NodeView] = {}
        self.sections: dict[str, Any] = {name: [] for name in LISTS} | dict.fromkeys(
            ("drill", "plan", "cut_off")
        )
        self.events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        self.reports_received = 0
        self._revision = 0
        self._sections_at = dict.fromkeys(self.sections, 0)
        self._nodes_at: dict[NodeId, int] = {}  # The most lately changed is last.
        self._readers: set[asyncio.Event] = set()

    def post(self, name: str, value: object) -> None:
        if name not in self.sections or value != self.sections[name]:
            self._revision += 1
            self.sections[name], self._sections_at[name] = value, self._revision
            for reader in self._readers:
                reader.set()

    def touch(self, node: NodeView) -> None:
        self._revision += 1
        self.nodes[node.id] = node
        self._nodes_at.pop(node.id, None)
        self._nodes_at[node.id] = self._revision

    def record(self, event: Event, cap: bytes | None = None) -> bool:
        """What the mesh hands over again after a restart is on record already."""
        if is_new := self.history.add_event(event, cap):
            self.show_events([event])
        return is_new

    def show_events(self, events: Iterable[Event]) -> None:
        self.events.extend(events)
        self.post("events", list(self.events)[-EVENTS_SHOWN:])

    def snapshot(self) -> dict[str, Any]:
        return self.sections | {"nodes": list(self.nodes.values())}

    async def changes(self) -> AsyncGenerator[dict[str, Any]]:
        """Everything at first, and then what has changed: perhaps nothing, once a second."""
        clock, posted = asyncio.get_running_loop().time, asyncio.Event()
        sections_at = nodes_at = -1
        nodes_due_s = clock()
        self._readers.add(posted)
        try:
            while True:
                posted.clear()
                news = {
                    n: self.sections[n] for n, at in self._sections_at.items() if at > sections_at
                }
                sections_at = self._revision
                if clock() >= nodes_due_s or "network" in news:
                    news["nodes"] = self._nodes_since(-1 if "network" in news else nodes_at)
                    nodes_at, nodes_due_s = self._revision, clock() + NODES_EVERY_S
                yield news
                await asyncio.sleep(PAUSE_S)
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(nodes_due_s):
                        await posted.wait()
        finally:
            self._readers.discard(posted)

    def _nodes_since(self, revision: int) -> list[NodeView]:
        changed = takewhile(lambda item: item[1] > revision, reversed(self._nodes_at.items()))
        return [self.nodes[node_id] for node_id, _ in changed][::-1]

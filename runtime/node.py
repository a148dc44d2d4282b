"""One life of a node, from boot to stop."""

import asyncio
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tocsin.runtime.agent import Agent
from tocsin.runtime.bus import Bus
from tocsin.runtime.devices import Device
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import NodeId
from tocsin.runtime.messages.sensing import Fault
from tocsin.runtime.platform import Platform
from tocsin.runtime.settings import Plugin
from tocsin.runtime.store import Store
from tocsin.runtime.supervisor import Supervisor

STOP_TIMEOUT_S = 3.0


class _Bookmark(NamedTuple):
    """Where the node's timeline stood at the last sync, beside the platform's standing clock."""

    now_s: float
    era: str
    standing_s: float
    unknown_gap_at_s: float = -math.inf
    unsure_s: float = 0.0
    stopping: bool = False


class Node:
    """Build it inside the running loop that it will live on."""

    def __init__(
        self,
        name: str,
        platform: Platform,
        agents: Iterable[Plugin[Agent]] = (),
        devices: Iterable[Plugin[Device]] = (),
        store: Store | None = None,
        node_id: NodeId = 0,
        place: Place | None = None,
    ) -> None:
        self.name = name
        self.id = node_id
        self.place = place or Place(0.0, 0.0)
        self.platform = platform
        self.bus = Bus()
        self.store = store or Store(platform, samples_max=100_000)
        self.supervisor = Supervisor(self)
        self.boots = (self.store.get("boots", int) or 0) + 1
        self._loop = asyncio.get_running_loop()
        self._disk_fault: str | None = None

        # The timeline resumes where it stopped, plus the time spent off where that is known.
        era, standing_s = platform.standing_clock()
        last = self.store.get("bookmark", _Bookmark) or _Bookmark(0.0, era, standing_s)
        known = era == last.era and standing_s >= last.standing_s
        downtime_s = standing_s - last.standing_s if known else 1.0
        # Whatever was stamped up to this time is older than it looks, by an unknown amount.
        self.unknown_gap_at_s: float = last.unknown_gap_at_s if known else last.now_s
        # What cut the power may have upset the clock. So much of the timeline may not have passed.
        self.unsure_s: float = last.unsure_s + (0.0 if last.stopping else downtime_s)
        self._timeline_offset_s = last.now_s + downtime_s - self._loop.time()

        self._devices = [(plugin.name, plugin.cls(self, plugin.settings)) for plugin in devices]
        for plugin in agents:
            self.supervisor.add(plugin)

    @property
    def now_s(self) -> float:
        return self._loop.time() + self._timeline_offset_s

    def call_at(self, due_s: float, callback: Callable[[], object]) -> asyncio.TimerHandle:
        return self._loop.call_at(due_s - self._timeline_offset_s, callback)

    def devices[D: Device](self, kind: type[D]) -> list[tuple[str, D]]:
        """The sensors, links or gauges, with the names that the config gave them."""
        return [(name, device) for name, device in self._devices if isinstance(device, kind)]

    def sync(self, stopping: bool = False) -> None:
        """Make every write so far survive a power cut."""
        era, standing_s = self.platform.standing_clock()
        doubts = self.unknown_gap_at_s, self.unsure_s
        self.store.put("bookmark", _Bookmark(self.now_s, era, standing_s, *doubts, stopping))
        self.store.sync()
        if self.store.fault != self._disk_fault:
            self._disk_fault = self.store.fault
            self.bus.publish(Fault("disk", self._disk_fault))

    def start(self) -> None:
        self.store.put("boots", self.boots)
        self.supervisor.start()
        self.sync()

    async def stop(self) -> None:
        """Save everything, and give links a moment to say goodbye."""
        tasks = self.supervisor.stop()
        self.sync(stopping=True)
        if tasks:
            await asyncio.wait(tasks, timeout=STOP_TIMEOUT_S)
        for _, device in self._devices:
            device.close()
        self.store.close()

    def kill(self) -> None:
        """Lose power: agents get no notice, and unsynced writes are gone."""
        self.supervisor.kill()

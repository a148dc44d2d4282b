"""Keeps a node's agents running: one that crashes restarts alone, with backoff."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from tocsin.runtime.agent import Agent
from tocsin.runtime.bus import BusOverflowError
from tocsin.runtime.messages.sensing import Fault
from tocsin.runtime.settings import Plugin

if TYPE_CHECKING:
    from tocsin.runtime.node import Node

BACKOFF_MIN_S = 1.0
BACKOFF_MAX_S = 60.0

log = logging.getLogger(__name__)


@dataclass
class Ward:
    """One agent's place under the supervisor, which outlasts its instances."""

    plugin: Plugin[Agent]
    agent: Agent | None = None
    crashes: int = 0
    backoff_s: float = 0.0
    started_s: float = 0.0
    restart: asyncio.TimerHandle | None = None


class Supervisor:
    def __init__(self, node: Node) -> None:
        self.wards: dict[str, Ward] = {}
        self._node = node

    def add(self, plugin: Plugin[Agent]) -> None:
        name, copies = plugin.name, 1
        while name in self.wards:
            copies += 1
            name = f"{plugin.name}-{copies}"
        self.wards[name] = Ward(plugin)

    def start(self) -> None:
        for name in self.wards:
            self._start(name)

    def save(self) -> None:
        for ward in reversed(self.wards.values()):
            if agent := ward.agent:
                try:
                    agent.save()
                except Exception as error:
                    agent._fail(error)

    def stop(self) -> list[asyncio.Task[Any]]:
        """Let each agent save and tidy up, last started first, then cut them all off."""
        self.save()
        for name, ward in reversed(self.wards.items()):
            try:
                if ward.agent:
                    ward.agent.stop()
            except Exception:
                log.exception("%s: agent %s failed while stopping", self._node.name, name)
        return self.kill()

    def kill(self) -> list[asyncio.Task[Any]]:
        """Cut every agent off without notice. Returns the tasks still winding down."""
        tasks = []
        for ward in self.wards.values():
            if ward.restart:
                ward.restart.cancel()
            if ward.agent:
                tasks += ward.agent._detach()
            ward.agent = None
        return tasks

    def _start(self, name: str) -> None:
        ward = self.wards[name]
        ward.started_s = self._node.now_s
        agent = ward.plugin.cls(self._node, ward.plugin.settings, partial(self._crashed, name))
        ward.agent = agent
        try:
            agent._attach()
        except Exception as error:
            agent._fail(error)
        if ward.crashes and agent.running:
            self._node.bus.publish(Fault(f"agent {name}", None))

    def _crashed(self, name: str, error: Exception) -> None:
        ward, now_s = self.wards[name], self._node.now_s
        ran_well = now_s - ward.started_s > BACKOFF_MAX_S
        doubled_s = min(max(2 * ward.backoff_s, BACKOFF_MIN_S), BACKOFF_MAX_S)
        ward.backoff_s = BACKOFF_MIN_S if ran_well else doubled_s
        ward.agent = None
        ward.crashes += 1
        ward.restart = self._node.call_at(now_s + ward.backoff_s, partial(self._start, name))
        self._node.platform.agent_crashed(f"{self._node.name}: agent {name}", error)
        with suppress(BusOverflowError):  # The flood may be what crashed it.
            self._node.bus.publish(Fault(f"agent {name}", f"{type(error).__name__}: {error}"))

"""The `gateway` agent: an observer, with a disk, a web server and a feed."""

import asyncio
import logging
import ssl
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tocsin.agents.config import BUILT_IN, NodeConfig
from tocsin.agents.gateway.access import own_certificate, tls_context
from tocsin.agents.gateway.board import EVENTS_SHOWN, Board
from tocsin.agents.gateway.feed import Feed
from tocsin.agents.gateway.history import History
from tocsin.agents.gateway.observer import Observer
from tocsin.agents.gateway.settings import GatewaySettings
from tocsin.agents.gateway.site import Site
from tocsin.agents.warning.wording import Wording
from tocsin.comms.inbox import hand_over
from tocsin.runtime import Agent
from tocsin.runtime.errors import InputError
from tocsin.runtime.host import HostPlatform
from tocsin.runtime.messages import Fault
from tocsin.runtime.plugins import find_class
from tocsin.runtime.settings import Plugin

HISTORY_NAME = "history.db"
CERTIFICATE_NAME = "gateway.pem"
COMPANIONS = ("warnings", "patterns")  # They render the CAP feed, and agree on patterns.

log = logging.getLogger(__name__)


def with_gateway(config: NodeConfig, **changes: Any) -> tuple[NodeConfig, GatewaySettings]:
    """The config with a gateway and its companions, if it lacks them. Raises `InputError`."""
    agents = {agent.name: agent for agent in config.agents}
    settings = agents["gateway"].settings if "gateway" in agents else GatewaySettings()
    operators = (*settings.operators, *changes.pop("operators", ()))
    settings = replace(settings, operators=operators, **changes)
    for problem in settings.problems():
        raise InputError(f"{problem.key} {problem.what}; {problem.fix}")
    classes = {n: find_class(n, Agent, BUILT_IN, Path()) for n in COMPANIONS if n not in agents}
    added = [Plugin(name, cls, cls.settings_type()()) for name, cls in classes.items()]
    others = [agent for agent in config.agents if agent.name != "gateway"]
    # First, so that it hears what the others say as they start.
    return replace(config, agents=(Plugin("gateway", Gateway, settings), *others, *added)), settings


def tls_of(settings: GatewaySettings, state_dir: Path) -> ssl.SSLContext | None:
    if settings.cert_file:
        return tls_context(settings.cert_file, settings.key_file)
    if not settings.uses_tls:
        return None
    fingerprint = own_certificate(state_dir / CERTIFICATE_NAME)
    log.info("gateway: its own certificate has the SHA-256 fingerprint %s", fingerprint)
    return tls_context(state_dir / CERTIFICATE_NAME, None)


class Gateway(Observer):
    settings: GatewaySettings

    def make_board(self) -> Board:
        platform, settings = self.node.platform, self.settings
        if not isinstance(platform, HostPlatform):
            raise InputError("a simulated node has no screen; use `tocsin sim --live`")
        self._state_dir = platform.state_dir
        self.asked_every_s = settings.broker_every_s, settings.radio_every_s
        board = Board(
            History(self._state_dir / HISTORY_NAME, settings.history_mb << 20), platform.wall_s
        )
        board.show_events(board.history.latest_events(EVENTS_SHOWN))
        if roads := self._settings_of("evacuation") or settings.roads:
            from tocsin.agents.gateway.town import TownMap

            board.town = TownMap(roads)
        return board

    def start(self) -> None:
        super().start()
        warnings = self._settings_of("warnings")
        self._site = Site(
            self.board, self.settings, self._send, Wording(warnings and warnings.templates)
        )
        self.spawn(self._serve())
        if self.settings.mqtt:
            feed = Feed(
                self.board, self.settings.mqtt, lambda why: self.publish(Fault("feed", why))
            )
            self.spawn(feed.run())

    def tick(self) -> None:
        super().tick()
        self._site.door.access.expire()
        self.publish(Fault("history", self.board.history.fault))

    async def _serve(self) -> None:
        try:
            async with self._site.serving(tls_of(self.settings, self._state_dir)):
                log.info("%s: the gateway is at %s", self.node.name, self.settings.url)
                await self.board.history.keep_writing()
        finally:
            self.board.history.close()

    async def _send(self, envelope: bytes) -> None:
        if not await asyncio.to_thread(hand_over, self._state_dir, envelope):
            raise InputError("the node's mesh does not answer; it will send this when it can")

    def _settings_of(self, agent: str) -> Any:
        ward = self.node.supervisor.wards.get(agent)
        return ward and ward.plugin.settings

"""Shows a simulation in the gateway's page, as one of its nodes hears it by radio."""

import asyncio
import math
import secrets
import time
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from msgspec.structs import replace

from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.history import History
from tocsin.agents.gateway.observer import Observer
from tocsin.agents.gateway.settings import GatewaySettings
from tocsin.agents.gateway.site import Site
from tocsin.agents.gateway.town import TownMap
from tocsin.agents.warning.agent import Warner, WarningSettings
from tocsin.comms.operators import Operator
from tocsin.comms.roster import Role
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Signed
from tocsin.runtime.settings import Plugin
from tocsin.sim.film import LEAD_IN_S, onset_s
from tocsin.sim.network import Network
from tocsin.sim.report.pictures import terrain_picture
from tocsin.sim.station import Station
from tocsin.sim.world import World

OPERATOR = "operator"
HISTORY_BYTES = 64 << 20
BREATH_S = 0.05  # Of real time between turns of the web server.
CALM_STEP_S = 30.0


class Live:
    """Pass `attach` to `simulate`. Two loops share one thread: the virtual one calls the real one.

    The calm before the first hazard runs at full speed, and the rest at `speed` times real time.
    """

    def __init__(self, settings: GatewaySettings, speed: float) -> None:
        self.passphrase = secrets.token_hex(4)
        self._settings, self._speed = settings, speed
        self._loop, self._stack = asyncio.new_event_loop(), AsyncExitStack()
        self._breathed_s = time.monotonic()

    def attach(self, network: Network, world: World) -> None:
        """Call it before the first boot."""
        self._network, self._station = network, _safest(network, world)
        self._paced_from_s = (onset_s(world) or 0.0) - LEAD_IN_S
        history = History(None, HISTORY_BYTES)
        self._board = board = Board(history, lambda: network.start_wall_s + network.now_s)
        config = self._station.config
        agents = {agent.name: agent for agent in config.agents}
        if "evacuation" in agents:
            board.town = TownMap(agents["evacuation"].settings)
        warner = [Plugin("warnings", Warner, WarningSettings())] * ("warnings" not in agents)
        added = (Plugin("gateway", Observer, board), *config.agents, *warner)
        self._station.config = replace(config, agents=added, waker=None)  # A gateway stays up.

        key_file = Path(self._stack.enter_context(TemporaryDirectory())) / "operator.key"
        keys = network.authority.enrol(OPERATOR, self._station.keys.member.place, Role.OPERATOR)
        Operator.of(keys).save(key_file, self.passphrase)
        site = Site(board, replace(self._settings, operators=(key_file,)), self._send)
        land = world.landscape
        where = {"lat": land.origin.lat, "lon": land.origin.lon, "size_m": land.size_m}
        site.ground = {"picture": where | {"url": terrain_picture(land)}}
        self._stack.callback(history.close)
        self._loop.run_until_complete(self._stack.enter_async_context(site.serving()))
        self._writing = self._loop.create_task(history.keep_writing())
        self._stack.callback(self._writing.cancel)
        network.loop.call_soon(self._breathe)

    def linger(self) -> None:
        """Keep showing the last state, until interrupted."""
        self._board.post("ended", True)
        self._loop.run_forever()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.run_until_complete(self._stack.aclose())
        self._loop.run_until_complete(_cancel_others())
        self._loop.close()

    def _breathe(self) -> None:
        network, paced = self._network, self._network.now_s >= self._paced_from_s
        network.loop.call_later(BREATH_S * self._speed if paced else CALM_STEP_S, self._breathe)
        if not self._station.node:
            self._board.post("cut_off", True)
        spare_s = self._breathed_s + BREATH_S - time.monotonic()
        if (paced or spare_s <= 0) and "network" in self._board.sections:
            asyncio._set_running_loop(None)
            try:
                self._loop.run_until_complete(asyncio.sleep(max(spare_s, 0.002)))
            finally:
                asyncio._set_running_loop(network.loop)
            self._breathed_s = time.monotonic()

    async def _send(self, envelope: bytes) -> None:
        if self._network.loop.is_closed():
            raise InputError("the simulation has ended")
        if not (node := self._station.node):
            raise InputError("the gateway's node has lost its power")
        self._network.loop.call_soon(node.bus.publish, Signed(envelope))


def _safest(network: Network, world: World) -> Station:
    """A planner if there is one; then the last to burn, and the nearest to the middle."""
    failing = {fault.node for fault in world.scenario.faults}

    def merit(station: Station) -> tuple[bool, bool, float, float]:
        plans = any(agent.name == "evacuation" for agent in station.config.agents)
        at_m = world.positions_m[station.index]
        apart_m = sum(math.dist(at_m, other_m) for other_m in world.positions_m)
        return plans, station.name not in failing, world.burns_s[station.index], -apart_m

    return max((station for station in network.stations if not station.airframe), key=merit)


async def _cancel_others() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)

"""Build a node from its config, importing only the agents that it names."""

import dataclasses
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from tocsin.agents.config import MOBILE_AGENTS, STANDARD_AGENTS, NodeConfig
from tocsin.agents.link import LinkAgent
from tocsin.agents.startup import begin
from tocsin.comms.keys import NODE_KEY_NAME, Authority, Keys, Role, load_keys
from tocsin.runtime.agent import Agent
from tocsin.runtime.errors import DeviceError, InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.host import HostPlatform
from tocsin.runtime.node import Node
from tocsin.runtime.platform import Platform
from tocsin.runtime.plugins import find_class
from tocsin.runtime.settings import Plugin
from tocsin.runtime.store import Store

log = logging.getLogger(__name__)


def assemble(config: NodeConfig, platform: Platform, keys: Keys | None = None) -> Node:
    """A node, ready to `start`. Call it in the running loop. `keys` overrides the config's."""
    store = Store(platform, config.storage.samples_max)
    setup = begin(config, keys or _keys_for(config), store)
    config = setup.config
    roles = STANDARD_AGENTS | ({"watch": "tocsin.agents.watch:Watch"} if config.waker else {})
    roles |= MOBILE_AGENTS if config.autopilot else {}
    standard = [
        Plugin(name, _agent_class(where), setup)
        for name, where in roles.items()
        if name not in config.without
    ]
    links = [
        Plugin(f"link {link.name}", LinkAgent, (number, setup.keys))
        for number, link in enumerate(config.links)
    ]
    singles = filter(None, [config.gauge, config.waker, config.autopilot])
    return Node(
        setup.keys.member.name,
        platform,
        agents=[*standard, *links, *config.agents],
        devices=[*config.sensors, *config.links, *singles],
        node_id=setup.keys.id,
        place=setup.keys.member.place,
        store=store,
    )


@cache  # A simulated node that halts boots thousands of times.
def _agent_class(where: str) -> type[Agent]:
    return find_class(where, Agent, {}, Path())


def host_platform(config: NodeConfig, state_dir: Path, may_halt: bool = False) -> HostPlatform:
    """This computer. Its waker's clock, if that has one, tells how long it was off."""
    board_clock = None
    if waker := config.waker:
        try:
            board_clock = waker.cls.standing_clock(waker.settings)
        except (DeviceError, OSError) as error:
            log.warning("waker: %s", error)
        if not may_halt:
            log.info("not started with --service, so this computer will never be halted")
    return HostPlatform(state_dir, may_halt, board_clock)


def _keys_for(config: NodeConfig) -> Keys:
    """A node that was given no keys founds a network of one, and keeps that key with its state."""
    if config.keys:
        keys = load_keys(config.keys)
        if config.autopilot and keys.member.role is Role.NODE:  # Its reports would be misplaced.
            fix = "enrol it with `drone` in the `role` column of the sites"
            raise InputError(f"{config.keys}: these are the keys of a fixed node; {fix}")
        return keys
    folder = config.state_dir and config.state_dir / "keys"
    name, place = config.name or "node", config.place or Place(0.0, 0.0)
    role = Role.DRONE if config.autopilot else Role.NODE
    if folder and (folder / NODE_KEY_NAME).exists():
        keys = load_keys(folder)
        renamed = replace(keys.member, name=name, place=place, role=role)
        return dataclasses.replace(keys, roster={keys.id: renamed})
    authority = Authority()
    keys = authority.enrol(name, place, role)
    if folder:
        with suppress(OSError):  # With a dead disk it still runs; the store reports the fault.
            authority.save_node(keys, folder)
    return keys

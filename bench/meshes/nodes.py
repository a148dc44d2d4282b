"""Tocsin's own nodes in the simulator, with their agents, cryptography and databases."""

import time
from collections.abc import Collection
from itertools import product
from random import Random

import numpy as np

from bench.meshes.ground import SETTLE_S, Ground, Outcome, Traffic, spent
from tocsin.agents.config import STANDARD_AGENTS, Behaviour
from tocsin.runtime import Heard, Shared
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Evidence, Hazard, Hazards, Outgoing, Report
from tocsin.runtime.sites import Site
from tocsin.sim.desk import CLEAN_AIR
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.network import Network

WARM_UP_S = 1800.0
PARTITION_S = 3600.0  # Long enough for the two sides to forget each other.
HEAL_WAIT_S = 3000.0


class Reading(Shared, frozen=True):
    signed = False
    body: bytes


BODY_BYTES = {Report: 40, Reading: 12}


def _message(kind, number: int):
    """A distinct one, padded to its size."""
    if kind is Reading:
        return Reading(number.to_bytes(9))
    for count, *values in product(range(6), (0, 200, 300), (0, 200, 300)):
        padding = (*[Evidence(0, 0, 0)] * count, Evidence(0, *values))
        report = Report(Hazard.WILDFIRE, (Evidence(0, 1 << 16 | number, 0), *padding))
        if len(Outgoing.of(report, 0).body) == BODY_BYTES[Report]:
            return report
    raise AssertionError("no padding gives that size")


class _Sunshine:
    def air(self, station, time_s):
        return CLEAN_AIR

    def exposure(self, time_s):
        return 500.0, 20.0


def _network(ground: Ground, seed: int, *agents: str) -> Network:
    sites = [Site(str(n), Place(39, -121).moved(*at)) for n, at in enumerate(ground.positions_m)]
    behaviour = Behaviour(without=tuple(set(STANDARD_AGENTS) - {"mesh", *agents}))
    network = Network(sites, behaviour, HardwareSettings(), ground.radio, _Sunshine(), seed, 1.8e9)
    network.channel.shade(ground.extra_loss_db)
    network.run_until(WARM_UP_S)
    return network


def gossip(
    ground: Ground,
    traffic: Traffic,
    kind: type[Report | Reading],
    seed: int,
    dead: Collection[int] = (),
) -> Outcome:
    """The `dead` burn without warning just as the traffic starts."""
    arrived_s = np.full((len(traffic), len(ground.positions_m)), np.inf)
    numbers = {_message(kind, number): number for number in range(len(traffic))}
    with _network(ground, seed) as network:
        for index, station in enumerate(network.stations):

            def note(heard, index=index):
                number = numbers[heard.message]
                arrived_s[number, index] = min(arrived_s[number, index], network.now_s)

            station.node.bus.subscribe(Heard[kind], note, network.crashes.append)
        for index in dead:
            network.loop.call_soon(network.stations[index].burn)
        for number, (start_s, origin) in enumerate(traffic):
            key = sum(earlier == origin for _, earlier in traffic[:number]) if kind is Report else 0
            outgoing = Outgoing.of(_message(kind, number), key)
            assert len(outgoing.body) == BODY_BYTES[kind]
            publish = network.stations[origin].node.bus.publish
            network.loop.call_at(WARM_UP_S + start_s, publish, outgoing)

        began_s = time.process_time()
        network.run_until(WARM_UP_S + traffic[-1][0] + SETTLE_S)
        cpu_s = time.process_time() - began_s
        assert not network.crashes and not network.channel.duty_cycle_violations()
        starts_s = np.array([WARM_UP_S + start_s for start_s, _ in traffic])
        delays_s = arrived_s - starts_s[:, None]
        return Outcome(delays_s, *spent(network.channel, WARM_UP_S, np.inf), cpu_s)


def heal_s(ground: Ground, seed: int) -> float:
    """Cut the network in two, report a fire on one side or both, and time the merge."""
    random, connected = Random(f"heal {seed}"), ground.connected()
    mutual = connected & connected.T | np.eye(len(connected), dtype=bool)
    core = np.flatnonzero(mutual[mutual.sum(axis=1).argmax()]).tolist()
    core.sort(key=lambda n: ground.positions_m[n][seed // 2 % 2])
    sides = core[: len(core) // 2], core[len(core) // 2 :]
    with _network(ground, seed, "consensus") as network:
        stations = network.stations
        for index in sides[0]:
            stations[index].radio.side = 1
        network.run_until(network.now_s + PARTITION_S)
        witnesses = [n for side in sides[: 1 + seed % 2] for n in random.sample(side, 2)]
        for index in witnesses:
            report = Outgoing.of(Report(Hazard.WILDFIRE), 0)
            network.loop.call_later(random.uniform(0, 60), stations[index].node.bus.publish, report)
        network.run_until(network.now_s + random.uniform(300, 600))
        for station in stations:
            station.radio.side = 0
        healed_s = network.now_s
        while len({stations[n].node.bus.latest(Hazards) for n in core}) > 1:
            if network.now_s > healed_s + HEAL_WAIT_S:
                break
            network.run_until(network.now_s + 5)
        return network.now_s - healed_s

"""Layouts, channels and traffic, and how a run is scored."""

import math
from collections.abc import Collection
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from tocsin.sim.radio import Channel, RadioSettings

# Meshtasticator's defaults.
REFERENCE = RadioSettings(frequency_mhz=908.75, power_dbm=30, shadowing_db=3)
ROUGH = replace(REFERENCE, shadowing_db=8, fading_db=3)
SIDE_M = 15_000
RANGE_M = 2013
SETTLE_S = 600.0  # After the last message; whatever comes later counts as lost.

type Traffic = list[tuple[float, int]]  # When each message starts, and where.


class Ground(NamedTuple):
    positions_m: list[tuple[float, float]]
    radio: RadioSettings
    extra_loss_db: np.ndarray

    @classmethod
    def saved(cls, folder: Path, nodes: int) -> Ground:
        layout, offsets = (
            np.loadtxt(folder / f"mesh/{name}_{nodes}.csv", delimiter=",", skiprows=1)
            for name in ("layout", "link_offsets")
        )
        loss_db = np.zeros((nodes, nodes))
        loss_db[offsets[:, 0].astype(int), offsets[:, 1].astype(int)] = offsets[:, 2]
        return cls([(x, y) for x, y in layout[:, 1:3].tolist()], REFERENCE, loss_db)

    @classmethod
    def fresh(cls, nodes: int, seed: int) -> Ground:
        """Uniform in the square, each node in range of an earlier one."""
        random, positions = Random(f"layout {nodes} {seed}"), []
        while len(positions) < nodes:
            at_m = (random.uniform(0, SIDE_M), random.uniform(0, SIDE_M))
            if not positions or min(math.dist(at_m, other) for other in positions) <= RANGE_M:
                positions.append(at_m)
        return cls(positions, REFERENCE, np.zeros(0)).under(REFERENCE, seed)

    def under(self, radio: RadioSettings, seed: int) -> Ground:
        shape = (len(self.positions_m),) * 2
        loss_db = np.random.default_rng(seed).normal(0, radio.shadowing_db, shape)
        return Ground(self.positions_m, radio, loss_db)

    def channel(self, seed: int) -> Channel:
        channel = Channel(self.radio, self.positions_m, seed)
        channel.shade(self.extra_loss_db)
        return channel

    def connected(self, dead: Collection[int] = (), two_way: bool = False) -> np.ndarray:
        """Whether a chain of links, by default one-way ones too, leads from one node to another."""
        heard = {link for link in self.channel(0).links if not set(link) & set(dead)}
        links = [link for link in heard if not two_way or link[::-1] in heard]
        ends = np.array(links, int).reshape(-1, 2).T
        graph = coo_array((np.ones(len(links)), tuple(ends)), shape=self.extra_loss_db.shape)
        hops = shortest_path(graph.tocsr(), unweighted=True)
        return np.isfinite(hops) & (hops > 0)


class Outcome(NamedTuple):
    delays_s: np.ndarray  # By message and node; infinite where it never came.
    airtime_s: float
    transmissions: int
    cpu_s: float = 0.0


def alerts(origins: Collection[int], count: int, seed: int) -> Traffic:
    """One a minute across the network, at random."""
    random = Random(f"alerts {seed}")
    starts_s = sorted(random.uniform(0, 60.0 * count) for _ in range(count))
    return [(start_s, random.choice(sorted(origins))) for start_s in starts_s]


def readings(nodes: int, rounds: int, seed: int) -> Traffic:
    """One from each node every five minutes, give or take 15 s."""
    random = Random(f"readings {seed}")
    phases_s = [random.uniform(0, 270) for _ in range(nodes)]
    return sorted(
        (300 * n + phase_s + random.uniform(0, 30), node)
        for n in range(rounds)
        for node, phase_s in enumerate(phases_s)
    )


def owed_delays_s(outcome: Outcome, traffic: Traffic, connected: np.ndarray) -> np.ndarray:
    """One delay for each message and each node that it could have reached."""
    return outcome.delays_s[connected[[origin for _, origin in traffic]]]


def spent(channel: Channel, from_s: float, to_s: float) -> tuple[float, int]:
    airtimes_s = [s for radio in channel.radios for at_s, s in radio.sent if from_s <= at_s < to_s]
    return sum(airtimes_s), len(airtimes_s)

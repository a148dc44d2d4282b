"""Meshtastic's managed flooding, as Meshtasticator models it, on Tocsin's simulated channel."""

import asyncio
import math
from collections import Counter
from random import Random
from typing import NamedTuple

import numpy as np

from bench.meshes.ground import SETTLE_S, Ground, Outcome, Traffic, spent
from tocsin.sim.loop import VirtualLoop

HEADER_BYTES = 16
SLOT_S = 0.077232
NOISE_DBM = -119.25
FOREIGN_TRAFFIC = 0.1
RETRIES = 3


class Rules(NamedTuple):
    hop_limit: int
    copies_to_cancel: int = 2


TUNED = Rules(hop_limit=255, copies_to_cancel=3)


class Flooder:
    def __init__(self, index, channel, rules, size_bytes, arrived_s, seed):
        self._index, self._channel, self._rules = index, channel, rules
        self._size_bytes, self._arrived_s = size_bytes, arrived_s
        self._airtime_s = channel.settings.airtime_s(size_bytes)
        self._random = Random(f"flood {seed} {index}")
        self._radio = channel.radios[index]
        self._radio.listener = self._hear
        self._queue = asyncio.Queue()
        self._copies, self._snr_db, self._own = Counter(), {}, set()
        self._busy_s = 0.0
        self._now = asyncio.get_running_loop().time

    async def originate(self, message):
        self._own.add(message)
        for _ in range(1 + RETRIES):
            self._queue.put_nowait((message, self._rules.hop_limit))
            slots = 2 ** self._window(message) + 32
            await asyncio.sleep(2 * self._airtime_s + slots * SLOT_S + 4.5)
            if self._copies[message]:
                return

    async def run(self):
        while True:
            message, hops = await self._queue.get()
            while True:
                await asyncio.sleep(SLOT_S * self._random.randrange(2 ** self._window(message)))
                receiving = any(reception.decodable for reception in self._radio.incoming)
                busy = receiving or self._radio.senses(self._now() - SLOT_S)
                if not busy and self._random.random() >= FOREIGN_TRAFFIC:
                    break
            if self._copies[message] < self._rules.copies_to_cancel:
                frame = (message.to_bytes(4) + hops.to_bytes()).ljust(self._size_bytes)
                self._busy_s += await self._channel.transmit(self._radio, frame)

    def _hear(self, frame, rssi_dbm):
        message, hops = int.from_bytes(frame[:4]), frame[4]
        self._busy_s += self._airtime_s
        self._copies[message] += 1
        self._snr_db[message] = min(max(rssi_dbm - NOISE_DBM, -20), 15)
        if self._copies[message] == 1 and message not in self._own:
            self._arrived_s[message, self._index] = self._now()
            if hops:
                self._queue.put_nowait((message, hops - 1))

    def _window(self, message):
        if message in self._own:
            return math.floor(2 + 6 * min(self._busy_s / max(self._now(), 1), 1))
        return math.floor(2 + 6 * (self._snr_db[message] + 20) / 35)


def flood(ground: Ground, traffic: Traffic, payload_bytes: int, rules: Rules, seed: int, dead=()):
    channel, nodes = ground.channel(seed), len(ground.positions_m)
    arrived_s = np.full((len(traffic), nodes), np.inf)

    async def main():
        size_bytes, loop = HEADER_BYTES + payload_bytes, asyncio.get_running_loop()
        alive = (n for n in range(nodes) if n not in dead)
        flooders = {n: Flooder(n, channel, rules, size_bytes, arrived_s, seed) for n in alive}
        tasks = [asyncio.create_task(flooder.run()) for flooder in flooders.values()]
        for message, (start_s, origin) in enumerate(traffic):
            await asyncio.sleep(start_s - loop.time())
            tasks.append(asyncio.create_task(flooders[origin].originate(message)))
        await asyncio.sleep(SETTLE_S)

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())
    starts_s = np.array([start_s for start_s, _ in traffic])
    return Outcome(arrived_s - starts_s[:, None], *spent(channel, 0, math.inf))

"""Five Tocsin agents sit idle, then two of them bounce an integer."""

import asyncio
import json
import sys
import time
from pathlib import Path

from bench.probes.usage import rss_mib
from tocsin.runtime import Agent, Message, on
from tocsin.runtime.host import HostPlatform
from tocsin.runtime.node import Node
from tocsin.runtime.settings import Plugin

MESSAGES = 1_000_000
done = asyncio.Event()


class Ping(Message, frozen=True):
    count: int


class Pong(Message, frozen=True):
    count: int


class Server(Agent):
    @on
    def answer(self, ping: Ping) -> None:
        self.publish(Pong(ping.count + 1))


class Client(Agent):
    @on
    def answer(self, pong: Pong) -> None:
        if pong.count < MESSAGES:
            self.publish(Ping(pong.count + 1))
        else:
            done.set()


async def main() -> None:
    agents = [Plugin.of(cls) for cls in (Server, Client, Agent, Agent, Agent)]
    node = Node("bench", HostPlatform(Path(sys.argv[1])), agents)
    node.start()
    await asyncio.sleep(1)
    idle_mib, began_s = rss_mib(), time.process_time()
    node.bus.publish(Ping(1))
    await done.wait()
    print(json.dumps({"rss_mib": idle_mib, "rate": MESSAGES / (time.process_time() - began_s)}))


asyncio.run(main())

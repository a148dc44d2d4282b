"""The same for mango-agents: five in one container, so messages never touch a socket."""

import asyncio
import json
import time
from typing import Any

import mango

from bench.probes.usage import rss_mib

MESSAGES = 50_000
done = asyncio.Event()


class Bouncer(mango.Agent):
    def handle_message(self, content: int, meta: dict[str, Any]) -> None:
        if content < MESSAGES:
            self.schedule_instant_message(content + 1, mango.sender_addr(meta))
        else:
            done.set()


async def main() -> None:
    container = mango.create_tcp_container(("127.0.0.1", 0))
    agents = [container.register(Bouncer()) for _ in range(5)]
    async with mango.activate(container):
        await asyncio.sleep(1)
        idle_mib, began_s = rss_mib(), time.process_time()
        await agents[0].send_message(1, agents[1].addr)
        await done.wait()
        print(json.dumps({"rss_mib": idle_mib, "rate": MESSAGES / (time.process_time() - began_s)}))


asyncio.run(main())

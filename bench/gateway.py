"""One gateway process under a large network, through mosquitto, watched in Chromium.

Arguments: nodes, minutes, and seconds between a node's reports. The nodes are stand-ins, each with
its own keys and its own connection, which send the frames of a real one and listen to nothing.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import AsyncExitStack, closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from playwright.async_api import Page, async_playwright

from bench.common import ROOT, Figure, publish
from tocsin.comms.frames import Frame
from tocsin.comms.keyring import Keyring
from tocsin.comms.keys import Authority, Keys
from tocsin.comms.kinds import kind_of
from tocsin.comms.links.mqtt import BrokerSettings
from tocsin.comms.records import Record
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Evidence, Hazard, Outgoing, Readings, Report, Shared
from tocsin.runtime.messages.vitals import BrokerVitals

sys.path.append(str(ROOT / "tests"))
from broker import Broker
from commands import TOCSIN, free_port

ALERT_EVERY_S = 2.0
SPACING_M = 500
# When each witness was first painted on the map, and how far apart the frames were.
WATCH = """() => {
  window.painted = {};
  window.gaps = [];
  let last = performance.now();
  const frame = (now) => { gaps.push(now - last); last = now; requestAnimationFrame(frame); };
  requestAnimationFrame(frame);
  new MutationObserver((changes) => {
    const names = changes.filter((c) => c.target.classList.contains("witness"))
      .map((c) => c.target.firstChild.textContent);
    requestAnimationFrame(() => setTimeout(() => names.forEach((n) => painted[n] ??= Date.now())));
  }).observe(document.getElementById("map"), { subtree: true, attributeFilter: ["class"] });
}"""


class StandIn:
    def __init__(self, keys: Keys, client: Any) -> None:
        self.name, self.reports = keys.member.name, 0
        self._keys, self._client, self._keyring, self._counter = keys, client, Keyring(keys), 0

    async def share(self, message: Shared) -> None:
        keys, self._counter = self._keys, self._counter + 1
        kind, body = kind_of(type(message)), Outgoing.of(message, 0).body
        record = Record.create(keys.signing_key, keys.id, kind, 0, self._counter, body)
        frame = self._keyring.seal(Frame(keys.id, self._counter, [(record, 0.0)]))
        await self._client.publish(
            f"tocsin/{keys.network_id}/frames/{keys.id}", frame, qos=1, timeout=60
        )

    async def report(self, first_s: float, every_s: float, count: int) -> None:
        random = Random(self.name)
        for number in range(count):
            await asyncio.sleep(first_s + number * every_s - time.monotonic())
            air = {"pm25": 6.0, "co": 0.2, "temperature": 22.0, "humidity": 35.0}
            measured = Readings.of({name: random.gauss(v, v / 20) for name, v in air.items()})
            await self.share(BrokerVitals(10, measured, Readings({}), random.randint(60, 99), 70))
            self.reports += 1


async def raise_alerts(nodes: list[StandIn], count: int) -> dict[str, float]:
    sent_ms = {}
    for node in Random(0).sample(nodes, min(count, len(nodes))):
        await asyncio.sleep(ALERT_EVERY_S * Random(node.name).uniform(0.5, 1.45))
        sent_ms[node.name] = 1000 * time.time()
        await node.share(Report(Hazard.WILDFIRE, (Evidence.of("pm25", 300, 6),)))
    return sent_ms


async def sample_memory(process: psutil.Process, seconds: float) -> list[float]:
    resident_mib = []
    for _ in range(60):
        await asyncio.sleep(seconds / 60)
        resident_mib.append(process.memory_info().rss / 2**20)
    return resident_mib


async def open_page(stack: AsyncExitStack, port: int) -> Page:
    playwright = await stack.enter_async_context(async_playwright())
    quiet = ["--disable-background-networking", "--disable-component-update"]
    browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = await browser.new_page(viewport={"width": 1280, "height": 800})
    await page.goto(f"http://127.0.0.1:{port}/")
    await page.wait_for_selector("body[data-ready]")
    await page.evaluate(WATCH)
    return page


async def load(
    members: list[Keys], broker_port: int, port: int, pid: int, seconds: float, every_s: float
) -> tuple[int, int, list[Figure]]:
    """How many reports were sent, how many alerts never showed, and the other figures."""
    gateway, broker = psutil.Process(pid), BrokerSettings("127.0.0.1", broker_port)
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(broker.client(f"n{k.id}")) for k in members]
        nodes = list(map(StandIn, members, clients, strict=True))
        page = await open_page(stack, port)
        began_s, began_cpu_s = time.monotonic(), sum(gateway.cpu_times()[:2])
        reporting = (
            node.report(began_s + every_s * number / len(nodes), every_s, round(seconds / every_s))
            for number, node in enumerate(nodes)
        )
        alerts = raise_alerts(nodes, round(seconds / ALERT_EVERY_S))
        sent_ms, resident_mib, _ = await asyncio.gather(
            alerts, sample_memory(gateway, seconds), asyncio.gather(*reporting)
        )
        core_share = (sum(gateway.cpu_times()[:2]) - began_cpu_s) / (time.monotonic() - began_s)
        await asyncio.sleep(3)
        painted, gaps_ms = await page.evaluate("[painted, gaps]")
    delays_ms = [painted[name] - at_ms for name, at_ms in sent_ms.items() if name in painted]
    sent = sum(node.reports for node in nodes)
    settled_mib, last_mib = np.median(resident_mib[12:24]), np.median(resident_mib[-12:])
    figures = [
        Figure("reports_sent", sent, "measured"),
        Figure("alerts_sent", len(sent_ms), "measured"),
        Figure("alert_to_page_p50_ms", float(np.median(delays_ms)), "measured"),
        Figure(
            "alert_to_page_p99_ms", float(np.percentile(delays_ms, 99)), "measured", at_most=500
        ),
        Figure("memory_mib", float(last_mib), "measured"),
        Figure("memory_growth_mib", float(last_mib - settled_mib), "measured", at_most=5),
        Figure("frame_gap_p99_ms", float(np.percentile(gaps_ms, 99)), "measured", at_most=50),
        Figure("gateway_core_share", core_share, "measured"),
        Figure("load_average", os.getloadavg()[1], "measured"),
    ]
    return sent, len(sent_ms) - len(delays_ms), figures


def main(count: float = 1000, minutes: float = 10, every_s: float = 10) -> None:
    authority, side, port = Authority(), int(count**0.5) + 1, free_port()
    places = (
        Place(39, -121).moved(SPACING_M * (n % side), SPACING_M * (n // side))
        for n in range(int(count) + 1)
    )
    own, *members = [authority.enrol(f"node-{n}", place) for n, place in enumerate(places)]
    with TemporaryDirectory() as name, Broker(folder := Path(name)) as broker:
        authority.save_node(own, folder / "keys")
        links = [{"use": "mqtt", "host": "127.0.0.1", "port": broker.port}]
        (folder / "node.yaml").write_text(json.dumps({"keys": "keys", "links": links}))
        command = [*TOCSIN, "gateway", str(folder / "node.yaml"), "--port", str(port)]
        with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as gateway:
            try:
                while gateway.poll() is None and "is at" not in (folder / "log").read_text():
                    time.sleep(0.2)
                run = load(members, broker.port, port, gateway.pid, 60 * minutes, every_s)
                sent, unseen, figures = asyncio.run(run)
            finally:
                gateway.terminate()
        with closing(sqlite3.connect(folder / "state/node/history.db")) as history:
            query = "SELECT count(*) FROM readings WHERE node != ? AND measured != '{}'"
            (stored,) = history.execute(query, (own.id,)).fetchone()
    publish([Figure("lost", sent - stored + unseen, "measured", at_most=0), *figures])


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

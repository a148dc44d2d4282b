"""Try a node's config and devices, and say what to fix."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tocsin.agents.assembly import assemble, host_platform
from tocsin.agents.config import NodeConfig
from tocsin.agents.standard import describe
from tocsin.agents.status import read_status
from tocsin.comms.keys import load_keys
from tocsin.comms.links.base import Way
from tocsin.power.waker import Waker
from tocsin.runtime.host import claim, is_claimed
from tocsin.runtime.messages import UNITS, MeshState, Sample
from tocsin.runtime.messages.flight import Telemetry

WEAK_DBM = -120.0  # About 10 dB above where LoRa's default modulation fails.
SAMPLE_WAIT_S = 60.0
FIXES = {
    "[Errno 2]": "plug it in, or correct its path",
    "[Errno 13]": "run this as the user `tocsin`, or join the device's group",
}


class Finding(NamedTuple):
    part: str
    verdict: Literal["ok", "warning", "problem"]
    text: str


def check(
    config: NodeConfig, listen_s: float = 60.0, progress: Callable[[float], None] = lambda _: None
) -> list[Finding]:
    """Run the node briefly, without ever halting. One that is running already is only asked."""
    assert config.state_dir, "loading fills it in"
    others = len(load_keys(config.keys).roster) - 1 if config.keys else 0
    waker_faults: dict[str, str] = {}
    if not is_claimed(config.state_dir):
        with claim(config.state_dir):
            trial = _try_out(config, config.state_dir, others, listen_s, progress)
            waker_faults = asyncio.run(trial)
    status = read_status(config.state_dir)
    faults = status["faults"] | waker_faults
    return [
        *(Finding(part, "problem", _with_fix(reason)) for part, reason in faults.items()),
        *_sensing(config, status),
        *_power(config, status, faults),
        *_mesh(config, status, others),
        *_autopilot(config, faults),
    ]


async def _try_out(
    config: NodeConfig,
    state_dir: Path,
    others: int,
    listen_s: float,
    progress: Callable[[float], None],
) -> dict[str, str]:
    node = assemble(config, host_platform(config, state_dir))
    samples: list[Sample] = []
    node.bus.subscribe(Sample, samples.append, lambda error: None)
    node.start()
    try:
        began_s = node.now_s
        while True:
            await asyncio.sleep(0.5)
            elapsed_s, mesh = node.now_s - began_s, node.bus.latest(MeshState)
            progress(min(elapsed_s / max(listen_s, 1.0), 1.0))
            heard = {neighbour.id for neighbour in mesh.neighbours} if mesh else set()
            listened = not config.links or 0 < others <= len(heard) or elapsed_s >= listen_s
            listened &= not config.autopilot or node.bus.latest(Telemetry) is not None
            if listened and (samples or not config.sensors or elapsed_s >= SAMPLE_WAIT_S):
                break
        for _, waker in node.devices(Waker):
            try:
                await waker.probe()
            except Exception as error:  # A user's driver may raise anything.
                return {"waker": describe(error)}
        return {}
    finally:
        await node.stop()


def _with_fix(reason: str) -> str:
    """Drivers pass the system's errors on as they are."""
    return next((f"{reason}; {fix}" for sign, fix in FIXES.items() if sign in reason), reason)


def _sensing(config: NodeConfig, status: dict[str, Any]) -> Iterator[Finding]:
    readings = [
        f"{name} {value:.4g} {UNITS.get(name, '')}".strip()
        for name, value in status["readings"].items()
    ]
    if not config.sensors:
        yield Finding("sensors", "warning", "none, so this node only relays; add them to `sensors`")
    elif readings:
        yield Finding("sensors", "ok", ", ".join(readings))
    else:
        yield Finding("sensors", "problem", "no reading; a particle sensor first needs 30 s")


def _power(config: NodeConfig, status: dict[str, Any], faults: dict[str, str]) -> Iterator[Finding]:
    if not config.gauge:
        yield Finding("battery", "ok", "no gauge, so mains power is assumed")
        return
    if (charge := status["charge"]) is None:
        if faults.keys().isdisjoint(("gauge", "battery")):
            yield Finding("battery", "problem", "the gauge gives neither a charge nor a voltage")
    elif charge * config.power.battery.capacity_wh < config.power.reserve_wh:
        yield Finding("battery", "warning", f"{charge:.0%}, which is in the reserve; charge it")
    else:
        yield Finding("battery", "ok", f"{charge:.0%}, {status['hours_left']:.0f} h with no sun")
    if status["panel"] == "dirty":
        yield Finding("panel", "warning", "it has stayed dim since the smoke; clean it")
    if not config.waker:
        yield Finding("waker", "warning", "none, so it never halts; `tocsin size` tells if it must")
    elif "waker" not in faults:
        yield Finding("waker", "ok", config.waker.name)


def _autopilot(config: NodeConfig, faults: dict[str, str]) -> Iterator[Finding]:
    if config.autopilot and "autopilot" not in faults:
        yield Finding("autopilot", "ok", "it answers")


def _mesh(config: NodeConfig, status: dict[str, Any], others: int) -> Iterator[Finding]:
    if not config.keys:
        yield Finding("mesh", "warning", "no `keys`, so it cannot confirm; see `tocsin init`")
    elif others and not config.links:
        yield Finding("mesh", "problem", "no link to the other nodes; add one to `links`")
    elif config.links and all(link.cls.traits.way is not Way.BOTH for link in config.links):
        fix = "see that messages arrive at the receiving end"
        yield Finding("mesh", "warning", f"its links go one way, so it has no neighbours; {fix}")
    elif others and not status["neighbours"]:
        fix = "check the antenna and frequency; halted nodes answer only at their next meeting"
        yield Finding("mesh", "problem", f"no neighbour was heard; {fix}")
    for neighbour in status["neighbours"]:
        part, dbm, text = f"neighbour {neighbour['name']}", neighbour["rssi_dbm"], neighbour["link"]
        text += "" if dbm is None else f", {dbm:.0f} dBm"
        if dbm is not None and dbm < WEAK_DBM:
            yield Finding(
                part, "warning", f"{text}: weak; raise the antenna, or add a node between"
            )
        else:
            yield Finding(part, "ok", text)

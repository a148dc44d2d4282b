"""Stations, their radio channel and the loop that they share, in any environment."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Protocol, Self

import msgspec

from tocsin.agents.config import Behaviour, NodeConfig
from tocsin.comms.keys import Authority
from tocsin.runtime.settings import Plugin, Section
from tocsin.runtime.sites import Site
from tocsin.sim.devices import AirSensor, LoraLink, SupplyGauge, TimerWaker
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.landscape import Landscape
from tocsin.sim.loop import VirtualLoop
from tocsin.sim.radio import Channel, RadioSettings
from tocsin.sim.station import Station

SUPPLY_TICK_S = 60.0
BOOT_SPREAD_S = 30.0  # Nobody switches on a whole network in the same instant.

# Or a town of nodes floods the terminal of a caller who set up no logging. Crashes still show.
logging.getLogger("tocsin.agents").addHandler(logging.NullHandler())


class Environment(Protocol):
    """The truth at each station. Agents meet it only through their sensors and panel."""

    def air(self, station: int, time_s: float) -> Mapping[str, float]: ...

    def exposure(self, time_s: float) -> tuple[float, float]:
        """Sunlight on a flat panel in W/m², and the temperature in °C."""


class Network:
    def __init__(
        self,
        sites: Sequence[Site],
        behaviour: Behaviour,
        hardware: HardwareSettings,
        radio: RadioSettings,
        environment: Environment,
        seed: int,
        start_wall_s: float,
        terrain: Landscape | None = None,
    ) -> None:
        self.seed = seed
        self.start_wall_s = start_wall_s
        self.environment = environment
        self.loop = VirtualLoop()
        origin = terrain.origin if terrain else sites[0].place
        self.channel = Channel(radio, [origin.offset_to(s.place) for s in sites], seed, terrain)
        self.crashes: list[Exception] = []
        self.observers: list[Callable[[Station, str], None]] = []
        self._trace = hashlib.sha256()
        self._failure: BaseException | None = None
        self.loop.set_exception_handler(self._abort)

        config = NodeConfig(
            **msgspec.structs.asdict(behaviour),
            sensors=(Plugin("air", AirSensor, Section()),),
            links=(Plugin("lora", LoraLink, Section()),),
            gauge=Plugin("supply", SupplyGauge, Section()),
            waker=Plugin("timer", TimerWaker, Section()) if hardware.waker == "timer" else None,
        )
        if hardware.waker == "sentinel":
            from tocsin.sim.sentinel import with_sentinel

            config = with_sentinel(config)
        random = Random(f"{seed} network")
        self.authority = authority = Authority(random.randbytes)
        self.stations = [
            Station(self, index, config, authority.enrol_site(site), hardware)
            for index, site in enumerate(sites)
        ]
        for station in self.stations:
            self.loop.call_at(random.uniform(0, BOOT_SPREAD_S), station.check_supply)
        self.loop.call_at(SUPPLY_TICK_S, self._tick)

    @property
    def now_s(self) -> float:
        return self.loop.time()

    @property
    def trace_sha256(self) -> str:
        return self._trace.hexdigest()

    def run_until(self, time_s: float) -> None:
        self.loop.run_until(time_s)
        if self._failure:
            raise self._failure

    def note(self, station: Station, event: str) -> None:
        """A station booted, lost power or burnt."""
        self.trace(station, event.encode())
        for observer in self.observers:
            observer(station, event)

    def trace(self, station: Station, event: bytes) -> None:
        self._trace.update(b"%d %d %b\n" % (self.now_s * 1000, station.index, event))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for station in self.stations:
            station.unplugged = True
            station.switch_off()
        self.loop.run_until(self.now_s + 1)  # For the cancelled tasks to unwind.
        self.loop.close()
        for station in self.stations:
            station.disk.close()

    def _tick(self) -> None:
        now_s = self.now_s
        sunlight_w_m2, temperature_c = self.environment.exposure(now_s)
        for station in self.stations:
            station.supply.expose(sunlight_w_m2, temperature_c, now_s)
            station.check_supply()
        self.loop.call_at(now_s + SUPPLY_TICK_S, self._tick)

    def _abort(self, loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
        """An error outside any agent is the simulator's own, and must not pass as a result."""
        error = context.get("exception")
        self._failure = error if isinstance(error, Exception) else RuntimeError(context["message"])
        loop.stop()

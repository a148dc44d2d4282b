"""The platform of one simulated node: the box on the pole, which outlives each boot."""

import asyncio
import math
import sqlite3
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Literal

from tocsin.agents.assembly import assemble
from tocsin.agents.config import NodeConfig
from tocsin.comms.keys import Keys
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.node import Node
from tocsin.runtime.platform import Platform
from tocsin.sim.hardware import BOOT_J, BOOT_S, BUSY_W, RESTART_CHARGE, HardwareSettings, Supply
from tocsin.sim.sensor import AWAKE_W, WARM_UP_S, SensorModel

if TYPE_CHECKING:
    from tocsin.sim.aircraft import Airframe
    from tocsin.sim.network import Network
    from tocsin.sim.sentinel import SimulatedBoard


class Station(Platform):
    may_halt = True

    def __init__(
        self,
        network: Network,
        index: int,
        config: NodeConfig,
        keys: Keys,
        hardware: HardwareSettings,
    ) -> None:
        self.network = network
        self.index = index
        self.config = config
        self.keys = keys
        self.name = keys.member.name
        # Separate streams: changing an agent must not change the hardware that it runs on.
        self.random = Random(f"{network.seed} node {index}")
        self.supply = Supply(hardware, config.power.battery, Random(f"{network.seed} pv {index}"))
        self.sensor = SensorModel(Random(f"{network.seed} sensor {index}"))
        self.sensor_fault: Literal["dead", "stuck"] | None = None
        self.radio = network.channel.radios[index]
        self.disk = sqlite3.connect(":memory:")
        self.reserve_pages = 0
        self.node: Node | None = None
        self.burnt = False
        self.unplugged = False
        self.brownouts = 0
        self.halted = False
        self.woke = False  # Whether its last boot ended a halt.
        self._wake: asyncio.TimerHandle | None = None
        self.sentinel: SimulatedBoard | None = None
        self.airframe: Airframe | None = None
        self._sensor_on_s = math.inf
        self._last_read: dict[str, float] = {}
        self.clock_error_s = 0.0
        self._rtc = hardware.rtc
        self._clock_rate = 1 + self.random.gauss(0, hardware.clock_drift_ppm * 1e-6)
        self._booted_s = 0.0

    def wall_s(self) -> float:
        since_s = 0.0 if self._rtc else self._booted_s
        run_s = (self.network.now_s - since_s) * self._clock_rate
        return self.network.start_wall_s + run_s + self.clock_error_s

    def standing_clock(self) -> tuple[str, float]:
        return "rtc" if self._rtc else f"boot at {self._booted_s}", self.wall_s()

    def open_database(self) -> sqlite3.Connection:
        return self.disk

    def set_database_aside(self) -> None:
        self.disk = sqlite3.connect(":memory:")

    def release_reserve(self) -> None:
        self.network.note(self, "disk full")
        (pages,) = self.disk.execute("PRAGMA max_page_count").fetchone()
        self.disk.execute(f"PRAGMA max_page_count = {pages + self.reserve_pages}")
        self.reserve_pages = 0

    async def offload[T](self, work: Callable[[], T], modelled_s: float) -> T:
        result = work()
        self.computed(modelled_s)
        await asyncio.sleep(modelled_s)
        return result

    def computed(self, modelled_s: float) -> None:
        self.supply.spend(BUSY_W * modelled_s)

    def agent_crashed(self, who: str, error: Exception) -> None:
        super().agent_crashed(who, error)
        self.network.crashes.append(error)

    def check_supply(self) -> None:
        """Brown out on a flat battery, and boot again once it has recovered."""
        if self.node or self.halted:
            if self.supply.stored_wh <= 0:
                self.brownouts += 1
                self.lose_power("brownout")
        elif not (self.burnt or self.unplugged or self.supply.charge < RESTART_CHARGE):
            self._boot()

    def power_sensor(self, on: bool) -> None:
        now_s = self.network.now_s
        self._sensor_on_s = min(self._sensor_on_s, now_s) if on else math.inf
        self.supply.draw("sensor", AWAKE_W * on, now_s)

    def read_sensor(self) -> dict[str, float]:
        if self.sensor_fault == "dead":
            raise DeviceError("no answer")
        if self.sensor_fault is None or not self._last_read:
            now_s = self.network.now_s
            warmth = max(now_s - self._sensor_on_s, 0.0) / WARM_UP_S
            air = self.network.environment.air(self.index, now_s)
            self._last_read = self.sensor.measure(air, now_s, warmth)
        return self._last_read

    def restart(self) -> None:
        self.network.loop.call_soon(self.halt, 0.0)

    def halt(self, off_s: float | None) -> None:
        """Stop cleanly, and have the supply cut until a timer or the sentinel restores it."""
        if self.node:
            self.node.supervisor.stop()
            self.node.sync(stopping=True)
            sentinel = self.sentinel
            self.lose_power("halt")
            self.sentinel = sentinel
            self.halted = True
            self.supply.draw("waker", self.config.power.halted_w, self.network.now_s)
            if off_s is not None:
                self.wake_after(off_s / self._clock_rate)

    def wake_after(self, off_s: float) -> None:
        if self._wake:
            self._wake.cancel()
        self._wake = self.network.loop.call_later(off_s + BOOT_S, self._boot)

    def switch_off(self) -> None:
        self.sentinel, self._sensor_on_s = None, math.inf
        if self._wake:
            self._wake.cancel()
        if self.node:
            self.node.kill()

    def lose_power(self, cause: str) -> None:
        self.switch_off()
        if self.node or self.halted:
            self.node = self.radio.listener = None
            self.halted = False
            self.supply.drop_loads(self.network.now_s)
            self.network.note(self, cause)

    def burn(self) -> None:
        self.lose_power("power lost")
        self.burnt = True
        self.network.note(self, "burnt")

    def _boot(self) -> None:
        self._booted_s, self.woke, self.halted = self.network.now_s, self.halted, False
        self.supply.drop_loads(self._booted_s)
        self.supply.spend(BOOT_J)
        self.supply.draw("computer", self.config.power.idle_w, self._booted_s)
        self.node = assemble(self.config, self, self.keys)
        self.network.note(self, "boot")
        self.node.start()

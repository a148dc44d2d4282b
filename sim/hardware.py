"""A simulated node's panel, battery and gauge. docs/simulation.md gives the sources."""

from random import Random
from typing import Literal

from tocsin.power.battery import CHARGE_EFFICIENCY, DISCHARGING_MIN_C, BatterySettings
from tocsin.power.gauge import GaugeReading
from tocsin.runtime.settings import Fraction, NonNegative, Section

RESTART_CHARGE = 0.02  # The supply's own hysteresis, so that a flat node does not boot at once.
SAG_V_PER_C_RATE = 0.15  # Per cell.
BUSY_W = 1.15  # On top of idle.
BOOT_S = 25.0
BOOT_J = 45.0  # With 30 s of warm-up at 1.15 W, a wake comes to 80 J.
SENTINEL_W = 0.008  # A Pico, before its particle sensor.
COLD_START_W = 1.15
RADIO_LISTEN_W = 0.055
RADIO_SEND_W = 0.67


class HardwareSettings(Section, frozen=True):
    panel_w: NonNegative = 10.0
    panel_efficiency: Fraction = 0.7
    charge: Fraction = 0.8  # At the start.
    rtc: bool = True  # Without one, a node cannot know how long it was off.
    waker: Literal["none", "timer", "sentinel"] = "none"  # With none, a node never halts.
    clock_drift_ppm: NonNegative = 20.0


class Supply:
    """The battery's true state. It is brought up to date only when something changes."""

    def __init__(
        self, hardware: HardwareSettings, battery: BatterySettings, random: Random
    ) -> None:
        self.stored_wh = hardware.charge * battery.capacity_wh
        self.used_wh = 0.0
        self._hardware = hardware
        self._battery = battery
        self._random = random
        self._loads_w: dict[str, float] = {}
        self._load_w = self._solar_w = self._settled_s = 0.0
        self._temperature_c, self._may_charge = 20.0, True
        self._voltage_error_v = random.gauss(0, 0.004) * battery.cells
        self._current_gain = random.gauss(1, 0.01)

    @property
    def charge(self) -> float:
        return self.stored_wh / self._battery.capacity_wh

    @property
    def too_cold(self) -> bool:
        """The battery's protection has opened, and the panel alone cannot carry the load."""
        return self._temperature_c < DISCHARGING_MIN_C and self._solar_w < COLD_START_W

    def draw(self, part: str, watts: float, now_s: float) -> None:
        self._settle(now_s)
        self._loads_w[part] = watts
        self._load_w = sum(self._loads_w.values())

    def drop_loads(self, now_s: float) -> None:
        self._settle(now_s)
        self._loads_w.clear()
        self._load_w = 0.0

    def spend(self, joules: float) -> None:
        self.stored_wh = max(self.stored_wh - joules / 3600, 0.0)
        self.used_wh += joules / 3600

    def drain(self, now_s: float) -> None:
        self._settle(now_s)
        self.stored_wh = 0.0

    def expose(self, sunlight_w_m2: float, temperature_c: float, now_s: float) -> None:
        self._settle(now_s)
        hardware = self._hardware
        self._solar_w = hardware.panel_w * hardware.panel_efficiency * sunlight_w_m2 / 1000
        self._temperature_c = temperature_c
        self._may_charge = self._battery.may_charge(temperature_c)

    def read_gauge(self, now_s: float) -> GaugeReading:
        self._settle(now_s)
        battery, battery_w = self._battery, self._battery_w()
        sag_v = SAG_V_PER_C_RATE * battery.cells * battery_w / battery.capacity_wh
        error_v = self._voltage_error_v + self._random.gauss(0, 0.002)
        return GaugeReading(
            voltage_v=battery.rested_v(self.charge) + sag_v + error_v,
            battery_w=battery_w * self._current_gain,
            solar_w=battery_w + self._load_w,  # A full battery hides what the panel could give.
            temperature_c=self._temperature_c,
        )

    def _battery_w(self) -> float:
        accepts = self._may_charge and self.stored_wh < self._battery.capacity_wh
        net_w = self._solar_w - self._load_w
        return net_w if accepts else min(net_w, 0.0)

    def _settle(self, now_s: float) -> None:
        hours, self._settled_s = (now_s - self._settled_s) / 3600, now_s
        battery_w = self._battery_w()
        gained_wh = hours * battery_w * (CHARGE_EFFICIENCY if battery_w > 0 else 1)
        self.stored_wh = min(max(self.stored_wh + gained_wh, 0.0), self._battery.capacity_wh)
        self.used_wh += hours * self._load_w

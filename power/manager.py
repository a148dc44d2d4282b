"""The power policy: what the days ahead allow, and from that the plan and the length of a halt.

It has no I/O. A node's power agent and the year-long runs of `tocsin size` both drive it.
"""

import math
from collections.abc import Mapping

import msgspec

from tocsin.power.budget import split
from tocsin.power.charge import ChargeCount
from tocsin.power.gauge import GaugeReading
from tocsin.power.harvest import HarvestHistory
from tocsin.power.modes import mode_within, next_mode
from tocsin.power.settings import SLEEP_MAX_S, PowerSettings
from tocsin.power.watch import SENTINEL_SHARE
from tocsin.runtime.messages import Mode, Posture, PowerPlan, Subsystem

DARK_SPELL_H = 240.0  # With no sun at all, the spare energy falls by a factor of e in this time.
HARVEST_SPENT_WHEN_FULL = 1.5
NIGHT_H = 12.0  # No forecast is trusted to come sooner.
GAUGE_MARGIN = 0.05  # Of capacity, kept above the reserve because the charge is an estimate.
FLAT_CHARGE = 0.05  # Below this a node halts even in an emergency, while it still can cleanly.
FULL_CHARGE = 0.9
# A hazard close by is what the battery is for: it may be spent over this many hours.
SPEND_WITHIN_H = {Posture.ALERT: 12.0, Posture.CRISIS: 6.0}
BLIND_PERIOD_S = 900.0
PERIOD_MIN_S = 120.0
STAY_UP_MARGIN = 1.1  # A node that halts stays up again only with this much more than it needs.
LOAD_WEIGHT = 0.1
FORCED_CHARGE_C_RATE = 0.02


class PowerMemory(msgspec.Struct):
    """All that the policy keeps across a halt."""

    count: ChargeCount = msgspec.field(default_factory=ChargeCount)
    harvest: HarvestHistory = msgspec.field(default_factory=HarvestHistory)
    mode: Mode = Mode.NORMAL
    solar_w: float = 0.0
    air_c: float | None = None  # Stands in for the battery's, where the gauge has no thermometer.
    period_s: float | None = None


class PowerPolicy:
    def __init__(
        self, settings: PowerSettings, memory: PowerMemory | None = None, sentinel: bool = False
    ) -> None:
        self.settings = settings
        self.memory = memory or PowerMemory()
        self.charge: float | None = None
        self._sentinel = sentinel
        self._free_w = 0.0  # Sunlight that is lost unless it is used at once.
        self._load_w = settings.idle_w

    @property
    def capacity_wh(self) -> float:
        return self.settings.battery.capacity_wh * self.memory.count.health

    def observe(self, reading: GaugeReading, now_s: float, halted_s: float = 0.0) -> None:
        """Take a reading. `halted_s` is the time that the node was off since the last."""
        settings, memory, mean_w = self.settings, self.memory, reading.battery_w
        temperature_c = memory.air_c if reading.temperature_c is None else reading.temperature_c
        storable = settings.battery.may_charge(temperature_c)
        solar_w = reading.solar_w
        if solar_w is None and mean_w is not None:
            solar_w = max(mean_w + settings.idle_w, 0.0)  # The least that it can be.
        if mean_w is not None and solar_w is not None:
            self._load_w += LOAD_WEIGHT * (max(solar_w - mean_w, settings.idle_w) - self._load_w)
            if halted_s:  # Nothing counted meanwhile: take the sun as it was at both ends.
                off_w = storable * (solar_w + memory.solar_w) / 2 - settings.halted_w
                if self._sentinel and memory.period_s:
                    off_w -= SENTINEL_SHARE * settings.wake_j / memory.period_s
                mean_w += (off_w - mean_w) * halted_s / max(now_s - memory.count.time_s, halted_s)
        self.charge = memory.count.update(settings.battery, reading, mean_w, now_s)

        self._free_w = 0.0
        if solar_w is not None:
            memory.solar_w = solar_w
            balanced = abs(reading.battery_w or 0.0) < 0.1 * solar_w
            held_back = balanced and (not storable or (self.charge or 0.0) > FULL_CHARGE)
            memory.harvest.observe(solar_w, storable, held_back, now_s)
            if held_back or not storable:
                self._free_w = solar_w

    def doubt(self, reading: GaugeReading) -> str | None:
        """What is wrong with the battery or its settings, as far as one reading shows."""
        battery, voltage_v = self.settings.battery, reading.voltage_v
        if voltage_v is not None and not battery.is_plausible(voltage_v):
            what = f"{battery.cells} {battery.chemistry} in series"
            return f"{voltage_v:.0f} V does not fit {what}; check the wiring and power.battery"
        charging = (reading.battery_w or 0.0) > FORCED_CHARGE_C_RATE * battery.capacity_wh
        if charging and not battery.may_charge(reading.temperature_c):
            return "charged outside its safe temperatures; fit a charger with a thermistor"
        return None

    def affordable_w(self, posture: Posture) -> float | None:
        """The mean draw that the battery allows, or None if the charge is unknown.

        In calm it is a share of the expected harvest, which rises with the charge so that the
        battery settles near full, plus a trickle that would last through a long dark spell.
        """
        if self.charge is None:
            return None
        capacity_wh = self.capacity_wh
        if posture is not Posture.MONITORING:
            return self.charge * capacity_wh / SPEND_WITHIN_H[posture]
        kept_wh = self.settings.reserve_wh + GAUGE_MARGIN * capacity_wh
        spare_wh = self.charge * capacity_wh - kept_wh
        if spare_wh <= 0:
            return 0.0
        if (harvest_w := self.memory.harvest.mean_w) is None:
            return spare_wh / 24
        share = HARVEST_SPENT_WHEN_FULL * (spare_wh / (capacity_wh - kept_wh)) ** 2
        return min(share * harvest_w + spare_wh / DARK_SPELL_H, spare_wh / NIGHT_H)

    def choose_period_s(self, posture: Posture) -> float | None:
        """The time from one wake to the next that can be paid for, or None to stay up."""
        settings, memory, affordable_w = self.settings, self.memory, self.affordable_w(posture)
        if self.charge is not None and self.charge < FLAT_CHARGE:
            period_s: float | None = SLEEP_MAX_S
        elif posture is not Posture.MONITORING:
            period_s = None
        else:
            if affordable_w is None:  # Neither full nor empty: no bolder than before.
                period_s = max(memory.period_s or 0.0, BLIND_PERIOD_S)
            else:
                period_s = self._period_s(affordable_w, self._free_w)
            if settings.cap_mw and (capped_s := self._period_s(settings.cap_mw / 1000, 0.0)):
                period_s = max(period_s or 0.0, capped_s)
        memory.period_s = period_s
        return period_s

    def plan(self, posture: Posture, wants_w: Mapping[Subsystem, float], now_s: float) -> PowerPlan:
        """`wants_w` is what each subsystem would draw if nothing held it back."""
        settings, memory = self.settings, self.memory
        total_w, hours_left = self.affordable_w(posture), None
        if total_w is not None and self.charge is not None:
            total_w += self._free_w
            stored_wh = self.charge * self.capacity_wh
            hours_left = stored_wh / self._load_w
            outlook_w = memory.harvest.outlook_w(now_s)
            memory.mode = next_mode(
                settings, memory.mode, stored_wh, self._load_w, outlook_w, posture
            )
        if settings.cap_mw:
            total_w = min(settings.cap_mw / 1000, math.inf if total_w is None else total_w)
        budget_w = None
        if total_w is not None:
            budget_w = split(settings, posture, total_w - settings.idle_w, wants_w)
        computing_w = budget_w[Subsystem.COMPUTING] if budget_w else math.inf
        computing_w = min(computing_w, (settings.inference_cap_mw or math.inf) / 1000)
        mode = mode_within(memory.mode, computing_w, wants_w[Subsystem.COMPUTING])
        period_s = self.choose_period_s(posture)
        health, panel = memory.count.health, memory.harvest.panel.state
        return PowerPlan(mode, posture, self.charge, hours_left, budget_w, health, panel, period_s)

    def _period_s(self, affordable_w: float, free_w: float) -> float | None:
        settings = self.settings
        margin = STAY_UP_MARGIN if self.memory.period_s else 1.0
        if affordable_w / margin + free_w >= settings.awake_w:
            return None
        cost_j = settings.wake_j * (1 - free_w / settings.awake_w)
        spare_w = max(affordable_w - settings.halted_w, cost_j / SLEEP_MAX_S)
        return max(cost_j / spare_w, PERIOD_MIN_S, 1.5 * settings.wake_s)

"""Reads the gauge, and publishes the power plan that the other agents follow."""

from typing import NamedTuple

from tocsin.agents.standard import StandardAgent
from tocsin.power.battery import BatteryEstimator
from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.power.harvest import HarvestHistory
from tocsin.power.manager import plan, posture_for
from tocsin.runtime import on
from tocsin.runtime.messages import Mode, PowerPlan, Urgency

GAUGE_INTERVAL_S = 127.0  # Out of step with sampling, so that the sensors' draw averages out.
LOAD_WEIGHT = 0.1


class _Saved(NamedTuple):
    mode: Mode
    estimate: tuple[float, float, float] | None
    harvest: HarvestHistory


class PowerManager(StandardAgent):
    def start(self) -> None:
        self._settings = self.settings.config.power
        saved = self.node.store.get("power", _Saved)
        mode, estimate, self._harvest = saved or (Mode.NORMAL, None, HarvestHistory())
        if self.node.unknown_gap_at_s >= (estimate or (self.now_s,))[0]:
            # Neither the count nor the hour of the day can be trusted after such a gap.
            estimate, self._harvest = None, HarvestHistory()
        self._battery = BatteryEstimator(self._settings.battery, estimate)
        self._plan = PowerPlan(mode)
        self._load_w = self._settings.idle_w
        self._urgency = 0.0
        if gauges := self.node.devices(Gauge):
            self._gauge = gauges[0][1]
            self.every(GAUGE_INTERVAL_S, self._read_gauge)
            self._read_gauge()
        else:
            self._plan = PowerPlan()
            self._replan(None)

    def save(self) -> None:
        self.node.store.put("power", (self._plan.mode, self._battery.state, self._harvest))

    @on
    def follow_urgency(self, urgency: Urgency) -> None:
        self._urgency = urgency.level
        if posture_for(urgency.level) is not self._plan.posture:
            self._replan(self._plan.charge)

    def _read_gauge(self) -> None:
        self.ask("gauge", self._gauge.read, self._update)

    def _update(self, reading: GaugeReading | None) -> None:
        reading = reading or GaugeReading()
        if reading.solar_w is not None:
            self._harvest.observe(reading.solar_w, self.now_s)
        if reading.battery_w is not None:
            load_w = max((reading.solar_w or 0.0) - reading.battery_w, self._settings.idle_w)
            self._load_w += LOAD_WEIGHT * (load_w - self._load_w)
        self._replan(self._battery.update(reading, self.now_s))

    def _replan(self, charge: float | None) -> None:
        outlook_w = self._harvest.outlook_w(self.now_s)
        mode = self._plan.mode
        self._plan = plan(self._settings, mode, charge, self._load_w, outlook_w, self._urgency)
        self.publish(self._plan)

"""Reads the gauge, and publishes the power plan that the other agents follow."""

from tocsin.agents.recorder import FLUSH_J
from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent
from tocsin.power.budget import posture_for
from tocsin.power.charge import ChargeCount
from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.power.harvest import HarvestHistory
from tocsin.power.manager import PowerMemory, PowerPolicy
from tocsin.power.waker import Waker
from tocsin.runtime import on
from tocsin.runtime.messages import Notice, Panel, Posture, Sample, Subsystem, Urgency, by_quantity
from tocsin.runtime.sensors import Sensor

GAUGE_INTERVAL_S = 127.0  # Out of step with sampling, so that the sensors' draw averages out.
INFERENCE_J = 0.0035  # Per sample in the normal mode, on a Pi Zero 2 W: an assumption.
RADIO_WANTS_W = 0.125  # A LoRa modem that listens, and sends a tenth of the time.
WORN_HEALTH = 0.7
UPKEEP_TOPIC = 0


class PowerManager(StandardAgent):
    def start(self) -> None:
        node = self.node
        memory = node.store.get("power_policy", PowerMemory) or PowerMemory()
        if node.unknown_gap_at_s >= node.store.get_all("power_saved_s", float).get("", self.now_s):
            # Neither the count nor the hour of the day can be trusted after such a gap.
            memory.count, memory.harvest = ChargeCount(health=memory.count.health), HarvestHistory()
        sentinel = any(waker.sentinel_sample_j is not None for _, waker in node.devices(Waker))
        self._policy = PowerPolicy(self.settings.config.power, memory, sentinel)
        self._halted_s = max(self.now_s - memory.count.time_s - self._policy.settings.wake_s, 0.0)
        self._posture = Posture.MONITORING
        self._channels = channels_of(node)
        self._sample: Sample | None = None
        self._told = node.store.get("upkeep", tuple[str, float]) or ("", 0.0)
        self._wants_w = {posture: self._wants_in(posture) for posture in Posture}
        if gauges := node.devices(Gauge):
            self._gauge = gauges[0][1]
            self.every(GAUGE_INTERVAL_S, self._read_gauge)
            self._read_gauge()
        else:
            self._replan()

    def save(self) -> None:
        self._take_in_air()
        self.node.store.put("power_policy", self._policy.memory)
        self.node.store.put("power_saved_s", self.now_s)

    @on
    def follow_urgency(self, urgency: Urgency) -> None:
        if (posture := posture_for(urgency.level)) is not self._posture:
            self._posture = posture
            self._replan()

    @on
    def note_air(self, sample: Sample) -> None:
        if not sample.imputed:
            self._sample = sample

    def _take_in_air(self) -> None:
        if self._sample:
            air, memory = by_quantity(self._channels, self._sample.values), self._policy.memory
            memory.air_c = air.get("temperature")
            memory.harvest.observe_air(air.get("pm25", 0.0))

    def _read_gauge(self) -> None:
        self.ask("gauge", self._gauge.read, self._update)

    def _update(self, reading: GaugeReading | None) -> None:
        self._policy.observe(reading or GaugeReading(), self.now_s, self._halted_s)
        if reading:
            self._halted_s = 0.0
            self.report_fault("battery", self._policy.doubt(reading))
            self._tell_of_upkeep()
        self._replan()

    def _replan(self) -> None:
        self.publish(self._policy.plan(self._posture, self._wants_w[self._posture], self.now_s))

    def _wants_in(self, posture: Posture) -> dict[Subsystem, float]:
        config = self.settings.config
        calm = posture is Posture.MONITORING
        interval_s = config.sampling.calm_s if calm else config.sampling.fastest_s
        sensors = [sensor for _, sensor in self.node.devices(Sensor)]
        return {
            Subsystem.COMPUTING: INFERENCE_J / interval_s,
            Subsystem.RADIO: RADIO_WANTS_W * len(config.links),
            Subsystem.SENSING: sum(s.awake_w * min(s.warm_up_s / interval_s, 1) for s in sensors),
            Subsystem.STORAGE: FLUSH_J / config.storage.flush_s,
        }

    def _tell_of_upkeep(self) -> None:
        memory, needs = self._policy.memory, []
        if memory.harvest.panel.state is Panel.DIRTY:
            needs.append("the panel has stayed dim since the smoke: clean it")
        if memory.count.health < WORN_HEALTH:
            needs.append("the battery has lost 30% of its capacity: replace it")
        text, (told, told_s) = "; ".join(needs), self._told
        if text != told or (text and self.now_s > told_s + Notice.lifetime_s / 2):
            self._told = (text, self.now_s)
            self.node.store.put("upkeep", self._told)
            self.notify(UPKEEP_TOPIC, text)

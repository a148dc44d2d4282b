"""Reads the sensors as often as the situation deserves and the battery allows."""

import math
from collections.abc import Mapping
from functools import partial

from tocsin.agents.standard import StandardAgent, describe
from tocsin.power.sampling import next_interval_s
from tocsin.runtime import on
from tocsin.runtime.messages import (
    Assessment,
    Channel,
    Interest,
    PowerPlan,
    Sample,
    SamplingPace,
    Subsystem,
    Urgency,
)
from tocsin.runtime.messages.learning import Attention
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor

ALARM_URGENCY = 0.6  # From here up, sample at the fastest.
REST_MIN_S = 5.0


def channels_of(node: Node) -> list[Channel]:
    return [channel for _, sensor in node.devices(Sensor) for channel in sensor.channels]


class Sensing(StandardAgent):
    def start(self) -> None:
        self._sensors = self.node.devices(Sensor)
        self._warm_up_s = max((sensor.warm_up_s for _, sensor in self._sensors), default=0.0)
        self._sample_j = sum(sensor.warm_up_s * sensor.awake_w for _, sensor in self._sensors)
        self._plan = PowerPlan()
        self._interests: dict[str, float] = {}
        self._interest = 0.0
        self._interval_s = self.settings.config.sampling.fastest_s
        self._announced_s = 0.0
        self._sampled_s = -math.inf
        self._warm_s: float | None = None  # When the sensors are ready; None while they rest.
        self._values: dict[str, float] = {}
        self._awaited = 0
        self._timer = self.timer(self._advance)
        self._schedule()

    def stop(self) -> None:
        self._switch(awake=False)

    @on
    def follow_plan(self, plan: PowerPlan) -> None:
        self._plan = plan

    @on
    def follow_urgency(self, urgency: Urgency) -> None:
        self._take_interest("alarm", urgency.level / ALARM_URGENCY)

    @on
    def follow_novelty(self, assessment: Assessment) -> None:
        self._take_interest("novelty", assessment.novelty)

    @on
    def follow_attention(self, attention: Attention) -> None:
        self._take_interest(attention.reason, float(attention.level))

    def _take_interest(self, reason: str, level: float) -> None:
        """Each reason for a closer look holds until it is given again; the strongest one counts."""
        self._interests[reason] = level
        if (interest := max(self._interests.values())) != self._interest:
            self._interest = interest
            self.publish(Interest(min(interest, 1.0)))
        if interest and (wanted_s := self._wanted_s()) < self._interval_s:
            self._interval_s = wanted_s
            self._schedule()

    def _wanted_s(self) -> float:
        plan, interest = self._plan, self._interest
        budget_w = plan.budget_w[Subsystem.SENSING] if plan.budget_w else None
        settings = self.settings.config.sampling
        return next_interval_s(
            settings, self._interval_s, interest, plan.mode, self._sample_j, budget_w
        )

    def _schedule(self) -> None:
        if self._awaited or not self._sensors:
            return
        if self._interval_s != self._announced_s:
            self._announced_s = self._interval_s
            self.publish(SamplingPace(self._interval_s))
        due_s = self._sampled_s + self._interval_s
        if self._warm_s is None:
            self._timer.set(max(due_s - self._warm_up_s, self.now_s))
        else:
            self._timer.set(max(due_s, self._warm_s))

    def _advance(self) -> None:
        if self._warm_s is None:
            self._switch(awake=True)
            self._schedule()
            return
        self._sampled_s, self._values, self._awaited = self.now_s, {}, len(self._sensors)
        for name, sensor in self._sensors:
            self.ask(f"sensor {name}", sensor.read, partial(self._collect, name))

    def _collect(self, name: str, values: Mapping[str, float] | None) -> None:
        try:
            # A value that is missing stays missing: a dead sensor must not look like clean air.
            for channel, value in (values or {}).items():
                if value is not None and math.isfinite(value):
                    self._values[channel] = float(value)
        except AttributeError, TypeError:
            self.report_fault(f"sensor {name}", "read() must return numbers by channel name")
        self._awaited -= 1
        if self._awaited:
            return
        self._interval_s = self._wanted_s()
        self.publish(Sample(self._values))
        # The detector has had its say by now, and may have asked for another look at once.
        if self._warm_up_s and self._interval_s > self._warm_up_s + REST_MIN_S:
            self._switch(awake=False)
        self._schedule()

    def _switch(self, awake: bool) -> None:
        self._warm_s = self.now_s + self._warm_up_s if awake else None
        for name, sensor in self._sensors:
            try:
                sensor.wake() if awake else sensor.rest()
            except Exception as error:
                self.report_fault(f"sensor {name}", describe(error))

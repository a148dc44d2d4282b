"""Trains the smoke forecaster with the neighbours, and tells other agents what it expects."""

import math

import msgspec
import numpy as np

from tocsin.agents.sensing import channels_of
from tocsin.comms.keys import Role
from tocsin.models.federated.forecaster import HORIZON_H, SMOKE, examples_of, forecast
from tocsin.models.federated.learner import Learner
from tocsin.runtime import Agent, Heard, on
from tocsin.runtime.messages import Mode, Posture, PowerPlan, Sample, by_quantity
from tocsin.runtime.messages.learning import Attention, Feedback, Forecast, ModelUpdate

HOURS_KEPT = 14 * 24
ROUND_S = 0.05  # On a Pi Zero 2 W: an assumption.
SMOKY_UG_M3 = 35.0
FORECAST_ATTENTION = 0.3


class _Memory(msgspec.Struct):
    hour: int = 0  # On the node's timeline: the one being summed.
    total: float = 0.0
    count: int = 0
    hourly: list[float] = []
    labels: dict[int, float] = {}
    weights: list[float] = []
    adopted: list[float] = []
    rounds: int = 0


class Learning(Agent):
    def start(self) -> None:
        self._channels = channels_of(self.node)
        self._memory = memory = self.node.store.get("learning", _Memory) or _Memory()
        self._learner = Learner(SMOKE)
        self._learner.recall([memory.weights, memory.adopted], memory.rounds)

    def save(self) -> None:
        memory, learner = self._memory, self._learner
        memory.weights, memory.adopted = learner.weights.tolist(), learner.adopted.tolist()
        memory.rounds = learner.rounds
        self.node.store.put("learning", memory)

    @on
    def read(self, sample: Sample) -> None:
        pm25 = by_quantity(self._channels, sample.values).get("pm25")
        memory, hour = self._memory, int(self.now_s // 3600)
        if hour != memory.hour:
            mean = memory.total / memory.count if memory.count else math.nan
            skipped = [math.nan] * min(hour - memory.hour - 1, HOURS_KEPT)
            memory.hourly = [*memory.hourly, mean, *skipped][-HOURS_KEPT:]
            memory.hour, memory.total, memory.count = hour, 0.0, 0
            self._close_hour()
        if pm25 is not None and not sample.imputed:
            memory.total += pm25
            memory.count += 1

    @on
    def hear(self, heard: Heard[ModelUpdate]) -> None:
        if heard.origin != self.node.id:
            self._learner.hear(heard.origin, heard.message.weights)

    @on
    def take_feedback(self, heard: Heard[Feedback]) -> None:
        feedback = heard.message
        if heard.role != Role.NODE and feedback.node == self.node.id and 0 <= feedback.pm25 < 1e5:
            self._memory.labels[int(heard.sent_s // 3600)] = feedback.pm25

    def _close_hour(self) -> None:
        memory, learner = self._memory, self._learner
        hourly, first = np.array(memory.hourly), memory.hour - len(memory.hourly)
        memory.labels = {hour: pm25 for hour, pm25 in memory.labels.items() if hour >= first}
        solar_hour = (
            self.node.platform.wall_s() / 3600 + self.node.place.lon / 15 - len(hourly)
        ) % 24

        plan: PowerPlan = self.node.bus.latest(PowerPlan) or PowerPlan()
        if plan.mode is Mode.NORMAL and plan.posture is Posture.MONITORING:
            labels = {h - first: pm25 for h, pm25 in memory.labels.items() if h < memory.hour}
            self.node.platform.computed(ROUND_S)
            if update := learner.train(examples_of(hourly, solar_hour, labels)):
                self.share(ModelUpdate(update))

        expected = float(forecast(learner.adopted, hourly, solar_hour)[-1])
        if not math.isnan(expected):
            self.publish(Forecast(expected, self.now_s + (HORIZON_H - 1) * 3600))
        worsening = expected >= SMOKY_UG_M3 > memory.hourly[-1]
        self.publish(Attention("forecast", FORECAST_ATTENTION * worsening))

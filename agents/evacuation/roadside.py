"""Watches one piece of road through two counters, and tells the planners how slow it will be."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np

from tocsin.agents.sensing import channels_of
from tocsin.models.calibration import Peaks
from tocsin.models.encoder import load_encoder
from tocsin.models.federated.delay import DELAY, Balance, Minute, Segment
from tocsin.models.federated.learner import Examples, Learner
from tocsin.models.flow import FlowWatch
from tocsin.models.novelty import Memory
from tocsin.models.patterns.bottlenecks import GAP_S, foretold_delay_s, mine_bottlenecks
from tocsin.models.patterns.symbols import TRAFFIC_CUES, Symbolizer
from tocsin.runtime import Agent, Heard, Section, on
from tocsin.runtime.errors import suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Fault, Hazards, Level, Mode, Posture, PowerPlan, Sample
from tocsin.runtime.messages.learning import AgreedPattern, Attention, DelayUpdate, Traffic
from tocsin.runtime.messages.public import RoadReport
from tocsin.runtime.settings import Positive, Problem
from tocsin.runtime.tables import simplify

EXAMPLES_KEPT = 1000
EVENTS_KEPT = 1000
GAP_MAX_S = 900.0
FLOW_MAX = 3.0  # Times the capacity. More is a running total, or a broken counter.
ROUND_S = 0.1  # On a Pi Zero 2 W: an assumption.
SLOWDOWN_MIN, SLOWDOWN_MAX = 2.0, 20.0
NEWS_FACTOR = 2.0
REPORT_PAUSE_S = 300.0
REPORT_AGAIN_S = 1800.0  # Planners have halved it by then.


class RoadsideSettings(Section, frozen=True):
    length_m: Positive  # Between the two counters.
    km_h: Positive = 50.0
    vehicles_per_h: Positive = 1000.0
    entering: str = "vehicles_in"
    leaving: str = "vehicles_out"
    counted_s: Positive = 60.0  # The time that each of those channels' values covers.
    place: Place | None = None  # On the road. By default, the node's.
    adjacent_m: Positive = 3000.0

    def problems(self) -> Iterator[Problem]:
        if simplify(self.entering) == simplify(self.leaving):
            yield Problem("leaving", "is the same as entering", "count at both ends of the road")


class _Memory(msgspec.Struct):
    hour: int = 0
    examples: list[tuple[list[float], float]] = []
    events: list[tuple[float, str]] = []
    bottlenecks: list[AgreedPattern] = []
    weights: list[list[float]] = []
    rounds: int = 0
    balance: Balance = msgspec.field(default_factory=Balance)
    novelty: Memory | None = None
    peaks: Peaks | None = None


class Roadside(Agent):
    settings: RoadsideSettings

    def start(self) -> None:
        settings = self.settings
        self._memory = memory = self.node.store.get("roadside", _Memory) or _Memory()
        self._learner = Learner(DELAY)
        self._learner.recall(memory.weights, memory.rounds)
        self._flow = FlowWatch(load_encoder().student(), self.node.platform.random, memory.peaks)
        if memory.novelty:
            self._flow.novelty.scorer.recall(memory.novelty)
        self._free_s = 3.6 * settings.length_m / settings.km_h
        self._symbolizer = Symbolizer(TRAFFIC_CUES)
        self._sampled_s = self._reported_s = -math.inf
        self._reported = 1.0
        self._foretold = (0.0, -math.inf)  # A delay, and until when.
        self._emergency = False
        self._fault: str | None = None
        names = {simplify(channel.name): channel.name for channel in channels_of(self.node)}
        self._ends = [names.get(simplify(n), n) for n in (settings.entering, settings.leaving)]
        for name in self._ends:
            if name not in names.values():
                self._report_fault(f"no sensor has the channel '{name}'; {suggest(name, names)}")

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        self._emergency = any(verdict.level is Level.CONFIRMED for verdict in hazards.verdicts)

    @on
    def hear(self, heard: Heard[DelayUpdate]) -> None:
        adjacent = self.node.place.distance_m(heard.place) <= self.settings.adjacent_m
        if adjacent and heard.origin != self.node.id:
            self._learner.hear(heard.origin, heard.message.weights)

    @on
    def read(self, sample: Sample) -> None:
        settings = self.settings
        if sample.imputed or not set(self._ends) <= sample.values.keys():
            return
        per_s = np.array([sample.values[name] for name in self._ends]) / settings.counted_s
        if per_s.min() < 0 or 3600 * per_s.max() > FLOW_MAX * settings.vehicles_per_h:
            self._report_fault("the counts do not fit the road; check counted_s and vehicles_per_h")
            return
        self._report_fault(None)
        if self.now_s - self._sampled_s > GAP_MAX_S:  # Who is on the road is no longer known.
            self._segment = Segment(self._free_s, settings.vehicles_per_h, self._memory.balance)
            self._sampled_s, self._counted = self.now_s, np.zeros(2)
        while (end_s := 60 * (self._sampled_s // 60 + 1)) <= self.now_s:
            self._close_minute(end_s, *(self._counted + per_s * (end_s - self._sampled_s)).tolist())
            self._sampled_s, self._counted = end_s, np.zeros(2)
        self._counted += per_s * (self.now_s - self._sampled_s)
        self._sampled_s = self.now_s

    def _close_minute(self, time_s: float, entered: float, left: float) -> None:
        minute, memory = self._segment.step(entered, left), self._memory
        crisis = self._flow.step(time_s, entered, left)
        if minute.example:
            memory.examples.append(minute.example)
        expected_s = max(
            minute.forecast_s(self._learner.adopted), self._foretold_delay_s(time_s, minute)
        )
        self.publish(Traffic(minute.delay_s, expected_s, crisis, tuple(memory.bottlenecks)))
        self.publish(Attention("traffic", float(crisis)))
        # Reports use the alerts' airtime, which no ordinary rush hour deserves.
        if crisis or self._emergency or self._reported > 1:
            self._report(min(1 + expected_s / self._free_s, SLOWDOWN_MAX))
        if (hour := int(time_s // 3600)) != memory.hour:
            memory.hour = hour
            self._close_hour()

    def _foretold_delay_s(self, time_s: float, minute: Minute) -> float:
        memory = self._memory
        delay_s = self._foretold[0] if time_s < self._foretold[1] else 0.0
        values = {"inflow": minute.inflow, "outflow": minute.outflow, "delay_s": minute.delay_s}
        for symbol in self._symbolizer.step(time_s, values):
            memory.events.append((time_s, symbol))
            if (foretold_s := foretold_delay_s(memory.bottlenecks, memory.events)) > delay_s:
                delay_s, self._foretold = foretold_s, (foretold_s, time_s + GAP_S)
        return delay_s

    def _report(self, slowdown: float) -> None:
        slowdown = slowdown if slowdown >= SLOWDOWN_MIN else 1.0
        since_s = self.now_s - self._reported_s
        changed = not 1 / NEWS_FACTOR < slowdown / self._reported < NEWS_FACTOR
        if since_s >= REPORT_PAUSE_S and (changed or (slowdown > 1 and since_s >= REPORT_AGAIN_S)):
            self._reported, self._reported_s = slowdown, self.now_s
            self.share(RoadReport(place=self.settings.place or self.node.place, slowdown=slowdown))

    def _close_hour(self) -> None:
        memory, learner, novelty = self._memory, self._learner, self._flow.novelty
        del memory.examples[:-EXAMPLES_KEPT], memory.events[:-EVENTS_KEPT]
        plan: PowerPlan = self.node.bus.latest(PowerPlan) or PowerPlan()
        if plan.mode is Mode.NORMAL and plan.posture is Posture.MONITORING:
            self.node.platform.computed(ROUND_S)
            if update := learner.train(Examples.of(memory.examples)):
                self.share(DelayUpdate(update))
            memory.bottlenecks = mine_bottlenecks(memory.events, self.node.id)
        memory.weights = [learner.weights.tolist(), learner.adopted.tolist()]
        memory.rounds = learner.rounds
        memory.novelty, memory.peaks = novelty.scorer.remember(), novelty.peaks
        self.node.store.put("roadside", memory)

    def _report_fault(self, reason: str | None) -> None:
        if reason != self._fault:
            self._fault = reason
            self.publish(Fault("roadside", reason))

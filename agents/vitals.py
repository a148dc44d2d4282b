"""Tells a gateway how this node is, for as long as one is watching."""

import math
from collections.abc import Mapping

import msgspec

from tocsin.agents.sensing import channels_of
from tocsin.comms.links import Link
from tocsin.runtime import Agent, Heard
from tocsin.runtime.messages import MeshState, Mode, NodeId, PowerPlan, Readings, Sample
from tocsin.runtime.messages.base import SHARED_MAX_BYTES, clipped
from tocsin.runtime.messages.sensing import by_quantity
from tocsin.runtime.messages.vitals import BrokerVitals, Vitals, Watching

NEIGHBOURS_MAX = 4
BROKER_EVERY_MIN_S = 1
RADIO_EVERY_MIN_S = 300  # Whatever a gateway asks for.
FIRST_SHARE = 0.25  # Of the interval: nodes that hear one request must not all answer at once.
HALTING_WAIT_S = 10.0


class VitalsSender:
    """It is part of the recorder, which knows the faults, and exists only once a gateway asks."""

    def __init__(self, agent: Agent, faults: Mapping[str, str], sample: Sample | None) -> None:
        self._agent, self._node, self._faults = agent, agent.node, faults
        self._channels = channels_of(agent.node)
        self._gateways: dict[NodeId, Heard[Watching]] = {}
        self._measured = self._imputed = Readings({})
        self._timer = agent.timer(self._send)
        self._sent_s = self._node.store.get("vitals_sent", float) or -math.inf
        if sample:
            self.note(sample)

    def watch(self, heard: Heard[Watching]) -> None:
        self._gateways[heard.origin] = heard
        self.reschedule()

    def note(self, sample: Sample) -> None:
        readings = Readings.of(by_quantity(self._channels, sample.values))
        if sample.imputed:
            self._imputed = readings
        else:
            self._measured, self._imputed = readings, Readings({})

    def reschedule(self) -> None:
        """Only ever sooner."""
        if pace := self._pace():
            every_s, random = pace[1], self._node.platform.random
            spread_s = HALTING_WAIT_S if self._sent_s > -math.inf else FIRST_SHARE * every_s
            soonest_s = self._node.now_s + random.uniform(0.5, 1 + min(spread_s, every_s))
            due_s = max(self._sent_s + every_s, soonest_s)
            self._timer.set(min(due_s, self._timer.due_s or due_s))

    def _pace(self) -> tuple[type[Vitals], int] | None:
        node = self._node
        wishes = [heard for heard in self._gateways.values() if node.now_s < heard.expires_s]
        if not wishes:
            return None
        near = {node.id, *(neighbour.id for neighbour in self._mesh().neighbours)}
        on_broker = all(link.traits.all_hear_all for _, link in node.devices(Link))
        if on_broker and all(heard.origin in near for heard in wishes):
            every_s = min(heard.message.broker_every_s for heard in wishes)
            return BrokerVitals, max(every_s, BROKER_EVERY_MIN_S)
        return Vitals, max(min(heard.message.radio_every_s for heard in wishes), RADIO_EVERY_MIN_S)

    def _mesh(self) -> MeshState:
        return self._node.bus.latest(MeshState) or MeshState((), {})

    def _send(self) -> None:
        if not (pace := self._pace()):
            return
        node, (kind, every_s) = self._node, pace
        plan: PowerPlan = node.bus.latest(PowerPlan) or PowerPlan()
        by_radio = sorted((n.rssi_dbm, n.id) for n in self._mesh().neighbours if n.rssi_dbm)
        vitals = kind(
            every_s + round(plan.period_s or 0),
            self._measured,
            self._imputed,
            None if plan.charge is None else round(100 * plan.charge),
            None if plan.hours_left is None else round(min(plan.hours_left, 9999)),
            list(Mode).index(plan.mode),
            tuple(node_id for _, node_id in by_radio[-NEIGHBOURS_MAX:]),
            "?",
        )
        room = SHARED_MAX_BYTES - len(msgspec.msgpack.encode(vitals)) - 1
        faults = "; ".join(f"{part}: {reason}" for part, reason in self._faults.items())
        if room > 0:
            self._agent.share(msgspec.structs.replace(vitals, faults=clipped(faults, room)))
        self._sent_s = node.now_s
        node.store.put("vitals_sent", self._sent_s)
        self._timer.set(self._sent_s + every_s)

"""Joins the mesh to the bus and the disk: signs what agents share, and delivers what is heard."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from tocsin.agents.standard import StandardAgent
from tocsin.comms.counter import Counter
from tocsin.comms.kinds import kind_numbered, kind_of
from tocsin.comms.lane import Lane
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links import Link
from tocsin.comms.mesh import Mesh
from tocsin.comms.records import Record
from tocsin.runtime import Heard, Priority, Shared, on
from tocsin.runtime.messages import (
    FrameIn,
    FrameOut,
    FrameSent,
    LinkQuery,
    LinkState,
    MeshState,
    Neighbour,
    Outgoing,
)


class MeshAgent(StandardAgent):
    def start(self) -> None:
        store, random = self.node.store, self.node.platform.random
        self._links = self.node.devices(Link)
        ledger = self._load_ledger()
        airtime = store.get_all("airtime", list[tuple[float, float]])
        counters = store.get_all("counters", dict[int, int])
        lanes = [
            Lane(
                ledger, link.traits, airtime.get(key, ()), counters.get(key, {}), random, self.now_s
            )
            for key, (_, link) in zip(self._lane_keys(), self._links, strict=True)
        ]
        self._leased = store.get("counter", int) or 0
        self._mesh = Mesh(self.settings.keys, ledger, Counter(self._leased), lanes)
        self._mesh.counts.update(store.get("mesh_counts", dict[str, int]) or {})
        self._timer = self.timer(self._transmit)
        self._neighbour_changes = 0

        self.node.bus.recall = self._recall
        for cls in self.node.bus.shared_types():
            for heard in self._recall(cls):
                self.publish(heard)
        self.after(0, lambda: self.publish(LinkQuery()))

    def save(self) -> None:
        for key, lane in zip(self._lane_keys(), self._mesh.lanes, strict=True):
            self.node.store.put("counters", lane.counters, key)
        self.node.store.put("mesh_counts", dict(self._mesh.counts))
        self._publish_state()

    @on
    def share_out(self, outgoing: Outgoing) -> None:
        entry = self._mesh.share(kind_of(outgoing.kind), outgoing.key, outgoing.body, self.now_s)
        self._deliver([entry])

    @on
    def take_in(self, arrival: FrameIn) -> None:
        lane = self._mesh.lanes[arrival.link]
        self._deliver(self._mesh.receive(lane, arrival.frame, arrival.rssi_dbm, self.now_s))
        if self._neighbour_changes != self._count_neighbour_changes():
            self._publish_state()

    @on
    def link_changed(self, state: LinkState) -> None:
        lane = self._mesh.lanes[state.link]
        if state.up and not lane.up:
            lane.busy = False
            lane.gossip.reconnected(self.now_s)
        lane.up = state.up
        self._schedule()

    @on
    def link_free(self, sent: FrameSent) -> None:
        lane = self._mesh.lanes[sent.link]
        lane.busy = False
        if sent.failed:
            self._mesh.counts["send_failed"] += 1
            lane.gossip.reconnected(self.now_s)  # Its digest will show what was lost.
        self._schedule()

    def _transmit(self) -> None:
        # A timer may fire a hair early; the margin keeps that from spinning.
        now_s = self.now_s + 1e-3
        for number, lane in enumerate(self._mesh.lanes):
            if frame := self._mesh.next_frame(lane, now_s):
                if lane.budget.spent:
                    self.node.store.put(
                        "airtime", list(lane.budget.spent), self._lane_keys()[number]
                    )
                self._save(sync=bool(lane.budget.spent))
                self.publish(FrameOut(number, frame))
        self._schedule()

    def _schedule(self) -> None:
        due_s = min([lane.due_s for lane in self._mesh.lanes], default=math.inf)
        self._timer.set(due_s if due_s < math.inf else None)

    def _deliver(self, entries: list[Entry]) -> None:
        self._save(sync=any(entry.kind.priority is Priority.ALERT for entry in entries))
        self._schedule()
        for cls in self.node.bus.shared_types() if entries else ():
            for heard in self._decode(entries, cls):
                self.publish(heard)

    def _recall(self, cls: type[Shared]) -> list[Heard[Any]]:
        now_s = self.now_s
        recalled = [
            entry
            for entry in self._mesh.ledger.entries.values()
            if now_s < entry.expires_s
            or (cls.recalled_s and now_s < entry.received_s + cls.lifetime_s + cls.recalled_s)
        ]
        return list(self._decode(recalled, cls))

    def _decode(self, entries: list[Entry], cls: type[Shared]) -> Iterator[Heard[Any]]:
        kind, roster = kind_of(cls), self.settings.keys.roster
        for entry in entries:
            record = entry.record
            if record.kind == kind.number and (member := roster.get(record.origin)):
                try:
                    message = msgspec.msgpack.decode(record.body(kind), type=cls)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self._mesh.counts["unreadable"] += 1
                    continue
                sender = (member.id, member.name, member.role, member.place)
                yield Heard(message, *sender, record.key, record.version, entry.sent_s)

    def _save(self, sync: bool) -> None:
        store, ledger = self.node.store, self._mesh.ledger
        for slot in ledger.unsaved:
            if entry := ledger.entries.get(slot):
                stored = (entry.record, entry.sent_s, entry.received_s, self.now_s)
                store.put("record", stored, str(slot))
            else:
                store.delete("record", str(slot))
        ledger.unsaved.clear()
        if self._leased != self._mesh.counter.leased:
            self._leased, sync = self._mesh.counter.leased, True
            store.put("counter", self._leased)
        if sync:
            self.node.sync()

    def _load_ledger(self) -> Ledger:
        ledger = Ledger()
        stored = self.node.store.get_all("record", tuple[Record, float, float, float])
        for record, sent_s, received_s, saved_s in stored.values():
            if saved_s <= self.node.unknown_gap_at_s:
                sent_s = -math.inf
            if kind := kind_numbered(record.kind):
                ledger.add(Entry(record, kind, sent_s, received_s))
        ledger.unsaved.clear()
        return ledger

    def _lane_keys(self) -> list[str]:
        """By driver, not position, so that editing the config cannot refund spent airtime."""
        names = [name for name, _ in self._links]
        return [f"{name} {names[:i].count(name)}" for i, name in enumerate(names)]

    def _count_neighbour_changes(self) -> int:
        return sum([lane.gossip.neighbourhood.changes for lane in self._mesh.lanes])

    def _publish_state(self) -> None:
        self._neighbour_changes = self._count_neighbour_changes()
        roster = self.settings.keys.roster
        neighbours = tuple(
            Neighbour(node_id, roster[node_id].name, link_name, peer.rssi_dbm)
            for (link_name, _), lane in zip(self._links, self._mesh.lanes, strict=True)
            for node_id, peer in lane.gossip.neighbourhood.peers.items()
        )
        self.publish(MeshState(neighbours, dict(self._mesh.counts)))

"""Joins the mesh to the bus and the disk: signs what agents share, and delivers what is heard."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tocsin.agents.mesh_store import MeshStore
from tocsin.agents.standard import StandardAgent, describe
from tocsin.comms import inbox, updates
from tocsin.comms.budget import Tier
from tocsin.comms.gossip import Gossip
from tocsin.comms.keyring import Grant, KeyChange
from tocsin.comms.keys import SignedRoster
from tocsin.comms.kinds import UPDATE, kind_of
from tocsin.comms.ledger import Entry
from tocsin.comms.links import Link
from tocsin.comms.neighbours import HELLO_INTERVAL_S
from tocsin.comms.parcels import Transfer
from tocsin.comms.trust import Membership
from tocsin.comms.wire import RejectedError
from tocsin.runtime import Heard, Priority, Shared, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import (
    FrameIn,
    FrameOut,
    FrameSent,
    LinkQuery,
    LinkState,
    MeshState,
    Neighbour,
    Outgoing,
    Parcel,
    PowerPlan,
    Revoked,
    SendParcel,
    Signed,
    Subsystem,
    Update,
    Urgency,
)
from tocsin.runtime.messages.people import TextOut, TextSent, TextWanted

REFUSALS = {
    "forged": "it is not signed by this network's root key, or by an operator allowed to",
    "unknown_origin": "its signer is not on this node's roster; send the roster first",
    "revoked": "its signer has been revoked or retired",
    "superseded": "the node holds a later version; check this computer's clock",
    "no_room": "the node has no room left for large objects",
}

log = logging.getLogger(__name__)


class MeshAgent(StandardAgent):
    def start(self) -> None:
        self._links = self.node.devices(Link)
        self._store = MeshStore(self.node, self.settings.keys, self._links)
        self._mesh = self._store.mesh
        self._timer = self.timer(self._transmit)
        self._neighbour_changes, self._listed_s = 0, -math.inf
        self._neighbours: tuple[Neighbour, ...] = ()
        self._radio_w: float | None = None
        self._barred: frozenset[int] = frozenset()

        self.publish(Membership(self.settings.keys.network_id, self._mesh.trust.roster))
        self.node.bus.recall = self._recall
        for cls in self.node.bus.shared_types():
            for heard in self._recall(cls):
                self.publish(heard)
        self.after(0, self._begin)

    def save(self) -> None:
        self._store.save()
        self._store.save_lanes()
        self.node.store.put("mesh_counts", dict(self._mesh.counts))
        self._publish_state()

    @on
    def share_out(self, outgoing: Outgoing) -> None:
        entry = self._mesh.share(kind_of(outgoing.kind), outgoing.key, outgoing.body, self.now_s)
        self._deliver([entry], sync=entry.kind.priority is Priority.ALERT)

    @on
    def send_parcel(self, parcel: SendParcel) -> None:
        try:
            self._mesh.share_parcel(parcel.name, parcel.content, self.now_s)
        except (InputError, RejectedError) as error:
            self.report_fault("parcel", REFUSALS.get(str(error), str(error)))
        else:
            self.report_fault("parcel", None)
        self._deliver([])

    @on
    def spread_signed(self, signed: Signed) -> None:
        self.report_fault("signed", self._take_envelope(signed.envelope))

    @on
    def book_text(self, wanted: TextWanted) -> None:
        lane, tier = self._mesh.lanes[wanted.link], Tier.LATE if wanted.repeat else Tier.FRESH
        if not lane.up:
            self.publish(TextSent(wanted.link, "the radio is not connected"))
        elif lane.book(len(wanted.text.encode()), tier, self.now_s):
            self._store.save()
            self.publish(TextOut(wanted.link, wanted.channel, wanted.text))
        else:
            self.publish(TextSent(wanted.link, "this hour's airtime is spent"))

    @on
    def take_in(self, arrival: FrameIn) -> None:
        mesh = self._mesh
        lane = mesh.lanes[arrival.link]
        changes = lane.neighbourhood.changes
        news = mesh.receive(lane, arrival.frame, arrival.rssi_dbm, self.now_s, arrival.delay_s)
        if news or mesh.parcels.unsaved or mesh.keyring.unsaved:
            self._deliver(news, sync=any(e.kind.lifetime_s == math.inf for e in news))
        else:
            self._schedule()
        if changes != lane.neighbourhood.changes:
            self._publish_state()

    @on
    def link_changed(self, state: LinkState) -> None:
        self._mesh.lanes[state.link].set_up(state.up, self.now_s)
        self._choose_links(self._mesh.urgency)

    @on
    def link_free(self, sent: FrameSent) -> None:
        lane = self._mesh.lanes[sent.link]
        if sent.unbilled:
            lane.refund()
        lane.finished(not sent.failed, self.now_s)
        if sent.failed:
            self._mesh.counts["send_failed"] += 1
        if lane.spool_unsaved or sent.unbilled:
            self._store.save(sync=lane.traits.satellite_frames_per_day is not None)
        self._schedule()

    @on
    def follow_urgency(self, urgency: Urgency) -> None:
        if urgency.level != self._mesh.urgency:
            self._choose_links(urgency.level)

    @on
    def follow_plan(self, plan: PowerPlan) -> None:
        radio_w, before_w = plan.budget_w[Subsystem.RADIO] if plan.budget_w else None, self._radio_w
        if radio_w != before_w and not (radio_w and before_w and 0.8 < radio_w / before_w < 1.25):
            self._radio_w = radio_w
            self._choose_links(self._mesh.urgency)

    def _begin(self) -> None:
        """Once every agent listens."""
        self.publish(LinkQuery())
        self._deliver([])
        if state_dir := self.settings.config.state_dir:
            self.spawn(self._watch_inbox(state_dir))

    async def _watch_inbox(self, state_dir: Path) -> None:
        try:
            await inbox.watch(state_dir, self._take_envelope)
        except OSError as error:
            self.report_fault("inbox", describe(error))

    def _take_envelope(self, envelope: bytes) -> str | None:
        try:
            for record, fragments in updates.open_envelope(envelope):
                self._deliver([self._mesh.adopt(record, fragments, self.now_s)], sync=True)
        except RejectedError as rejection:
            self._mesh.counts[str(rejection)] += 1
            reason = REFUSALS.get(str(rejection), "it is damaged, or from a newer Tocsin")
            log.warning("%s: refused a signed envelope: %s", self.node.name, reason)
            return reason
        return None

    def _choose_links(self, urgency: float) -> None:
        self._mesh.choose_links(urgency, self._radio_w, self.now_s)
        self._schedule()

    def _transmit(self) -> None:
        # A timer may fire a hair early; the margin keeps that from spinning.
        now_s = self.now_s + 1e-3
        for number, lane in enumerate(self._mesh.lanes):
            if frame := self._mesh.next_frame(lane, now_s):
                self._store.save()
                self.publish(FrameOut(number, frame))
        self._schedule()

    def _schedule(self) -> None:
        """Only ever earlier: waking for nothing costs less than moving the timer at each frame."""
        due_s = self._timer.due_s
        for lane in self._mesh.lanes:
            if (lane_s := lane.due_s) < (math.inf if due_s is None else due_s):
                self._timer.set(due_s := lane_s)

    def _deliver(self, entries: list[Entry], sync: bool = False) -> None:
        finished = self._mesh.parcels.finished
        while finished:
            self._unpack(finished.pop(0))
            sync = True
        if self._barred is not self._mesh.trust.barred:
            self._announce_barred()
        self._store.save(sync)
        self._schedule()
        kinds = {entry.record.kind for entry in entries}
        for cls in self.node.bus.shared_types() if entries else ():
            if kind_of(cls).number in kinds:
                for heard in self._decode(entries, cls):
                    self.publish(heard)

    def _announce_barred(self) -> None:
        before, self._barred = self._barred, self._mesh.trust.barred
        if before != self._barred:
            self.node.store.put("revoked", sorted(self._barred))
            self.publish(Revoked(self._barred))
            own = self.settings.keys.id in self._barred
            self.report_fault("keys", "this node has been revoked" if own else None)

    def _unpack(self, transfer: Transfer) -> None:
        record, name = transfer.entry.record, transfer.manifest.name
        try:
            content = transfer.content()
            if transfer.entry.kind is not UPDATE:
                return self.publish(Parcel(record.origin, name, record.version, content))
            if name == updates.ROSTER:
                self._adopt_roster(msgspec.msgpack.decode(content, type=SignedRoster))
            elif name == updates.NETWORK_KEY:
                self._adopt_key(msgspec.msgpack.decode(content, type=KeyChange), transfer.entry)
        except RejectedError, msgspec.DecodeError:
            self._mesh.counts["unreadable"] += 1
            return None
        return self.publish(Update(name, record.version, content))

    def _adopt_roster(self, roster: SignedRoster) -> None:
        if self._mesh.trust.adopt(roster):
            self.node.store.put("roster", roster)
            self._mesh.review_trust()
            self.publish(Membership(self.settings.keys.network_id, self._mesh.trust.roster))
            self._listed_s = -math.inf
            for lane in self._mesh.lanes:
                if isinstance(lane, Gossip):  # A newcomer's records were refused until now.
                    lane.repair.doubt(self.now_s)

    def _adopt_key(self, change: KeyChange, manifest: Entry) -> None:
        self._mesh.key_change = change
        self.node.store.put("key_change", change)
        if wrapped := change.wrapped.get(self.settings.keys.id):
            self._mesh.keyring.accept(
                Grant(change.epoch, wrapped, manifest.sent_s + change.delay_s)
            )

    def _recall(self, cls: type[Shared]) -> list[Heard[Any]]:
        return list(self._decode(list(self._mesh.ledger.entries.values()), cls))

    def _decode(self, entries: list[Entry], cls: type[Shared]) -> Iterator[Heard[Any]]:
        kind, now_s = kind_of(cls), self.now_s
        for entry in entries:
            record = entry.record
            if record.kind != kind.number or not (member := self._mesh.trust.member(record.origin)):
                continue
            since_s = entry.sent_s if entry.sent_s > -math.inf else entry.received_s
            if now_s >= (
                since_s + kind.lifetime_s + cls.recalled_s if cls.recalled_s else entry.expires_s
            ):
                continue
            try:
                message = msgspec.msgpack.decode(record.body(kind), type=cls)
            except msgspec.DecodeError, UnicodeDecodeError:
                self._mesh.counts["unreadable"] += 1
                continue
            sender = (member.id, member.name, member.role, member.place)
            yield Heard(message, *sender, record.key, record.version, entry.sent_s)

    def _publish_state(self) -> None:
        mesh = self._mesh
        changes = sum([lane.neighbourhood.changes for lane in mesh.lanes])
        if changes != self._neighbour_changes:
            self._neighbour_changes, self._listed_s = changes, -math.inf
            self._choose_links(mesh.urgency)
        if self.now_s >= self._listed_s + HELLO_INTERVAL_S:
            self._listed_s = self.now_s
            self._neighbours = tuple(
                Neighbour(node_id, member.name, link_name, peer.rssi_dbm and round(peer.rssi_dbm))
                for (link_name, _), lane in zip(self._links, mesh.lanes, strict=True)
                for node_id, peer in lane.neighbourhood.peers.items()
                if (member := mesh.trust.member(node_id))
            )
        self.publish(MeshState(self._neighbours, dict(mesh.counts), mesh.keyring.epoch))

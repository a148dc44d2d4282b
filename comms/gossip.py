"""What to say on a two-way link, and when. No I/O: frames and time go in, frames come out."""

import math

from tocsin.comms.beacon import Beacon
from tocsin.comms.budget import Tier
from tocsin.comms.courier import Courier
from tocsin.comms.frames import Frame, sealed_size
from tocsin.comms.kinds import PLEA
from tocsin.comms.lane import DAY_S, Draft, Holdings, Lane, LaneState
from tocsin.comms.ledger import Entry
from tocsin.comms.links.base import LinkTraits
from tocsin.comms.neighbours import HELLO_INTERVAL_S, SILENCE_MAX_S
from tocsin.comms.outbox import Pending
from tocsin.comms.relay import Relay
from tocsin.comms.repair import Repair
from tocsin.comms.roster import Role
from tocsin.comms.wire import id_list
from tocsin.runtime.messages import NodeId, Priority

GRANT_GAP_S = 60.0
GRANT_GAP_MAX_S = 3600.0
FLOODED_ASKING_SHARE = 0.15  # Of the duty cycle.


class Gossip(Lane):
    def __init__(self, node: Holdings, traits: LinkTraits, state: LaneState, now_s: float) -> None:
        super().__init__(node, traits, state, now_s)
        own_id, ledger, trust, parcels, _ = node
        outbox, pace = self.outbox, self.pace
        self.relay = Relay(outbox, self.neighbourhood, ledger, trust, pace, traits.frame_max_bytes)
        self.repair = Repair(own_id, outbox, ledger, pace, now_s)
        self.courier = Courier(own_id, parcels, pace)
        self.heard_s = -math.inf
        self._moves = self._is_drone(own_id)
        self._up_s = self._hello_s = self._notice_s = math.inf
        self._beacon = Beacon(outbox, self.neighbourhood, ledger, pace, traits)
        self._puzzled_s, self._puzzled_until_s = GRANT_GAP_S, -math.inf
        self._grants: dict[NodeId, Draft] = {}
        self._granted: dict[NodeId, tuple[float, float]] = {}

    def set_up(self, up: bool, now_s: float) -> None:
        if up and not self.up:
            self._up_s = now_s
            self._hello_s = min(self._hello_s, now_s + self.pace.wait_s(0, 30))
            self.courier.look_again(now_s)
        super().set_up(up, now_s)

    def offer(self, entry: Entry, bridged: bool, now_s: float) -> None:
        if self.traits.all_hear_all:
            self._add_to_spool(entry)
        self.relay.originate(entry, bridged, now_s)

    def pass_on(self, entry: Entry, sender: NodeId, now_s: float) -> None:
        if not (self.traits.all_hear_all or self._moves):
            self.relay.relay(entry, sender, now_s)
            if entry.kind is PLEA:
                if entry.record.key == self._node.own_id:
                    self.relay.pleaded_until_s = entry.expires_s
                    self._beacon.heed_plea(now_s)
            elif entry.kind.priority is Priority.ALERT and not (entry.renews or entry.surplus):
                self._beacon.heard(entry, now_s)

    def take_deaf_holders(self) -> list[NodeId]:
        """Neighbours that hold an alert which this node lacks, and do not hear it ask."""
        asked, self.repair.unanswered_by = self.repair.unanswered_by, []
        peers, own_id = self.neighbourhood.peers, self._node.own_id
        return [n for n in asked if n in peers and own_id not in (peers[n].hears or {own_id})]

    def cannot_open(self, now_s: float) -> None:
        """The key may have changed. Speak up, so that a neighbour can hand over the new one."""
        if now_s >= self._puzzled_until_s:
            self._puzzled_s = min(2 * self._puzzled_s, DAY_S)  # It may be another network's.
            self._puzzled_until_s = now_s + self._puzzled_s
            self._hello_s = min(self._hello_s, now_s + self.pace.wait_s(2, 30))

    def meet(self, frame: Frame, rssi_dbm: float | None, now_s: float) -> bool:
        """Learn the neighbourhood from a frame. Says whether its sender hears this node."""
        peer = self.neighbourhood.peers.get(frame.sender)
        is_new, was_gone = peer is None, peer is None or peer.heard_s < now_s - HELLO_INTERVAL_S
        peer = self.neighbourhood.heard(frame.sender, frame.counter, rssi_dbm, now_s)
        peer.digest = frame.digest
        if is_new and not self.traits.all_hear_all:
            peer.passing = self._is_drone(frame.sender)
        # Who hears whom changes too fast for lists. A drone gives and takes news by digests alone.
        moving = peer.passing or (self._moves and not self.traits.all_hear_all)
        if frame.neighbours is not None and not moving:
            # A list that has halved means a reboot: that node must learn its neighbours again.
            is_new |= 2 * len(frame.neighbours) < len(peer.hears or ())
            # On a broker nobody lists anybody, so a hello with a list asks for an answer.
            is_new |= self.traits.all_hear_all and bool(frame.neighbours)
            self.neighbourhood.told(
                frame.sender, frozenset() if self.traits.all_hear_all else frame.neighbours
            )
        if is_new and not moving:
            self._hello_s = min(self._hello_s, now_s + self.pace.wait_s(40, 160))
            self.courier.look_again(now_s)
        if self.spool and (was_gone or self.heard_s < self._up_s):
            for entry in self._spooled():
                self.outbox.add(Pending(entry, Tier.LATE, now_s, even_expired=True))
        self.heard_s = now_s
        return not peer.hears or self._node.own_id in peer.hears or is_new

    def notify(self, now_s: float) -> None:
        """Let the freshness counters have their say soon."""
        self._notice_s = min(self._notice_s, now_s + self.pace.wait_s(0.5, 6))

    def grant(self, to: NodeId, old_epoch: int, grant: tuple[int, bytes], now_s: float) -> None:
        """Hand a neighbour that missed a change of key its new one, under the one that it has."""
        until_s, gap_s = self._granted.get(to, (now_s, GRANT_GAP_S))
        if now_s >= until_s:  # Ever less often: a thief with the old key can ask in any name.
            self._granted[to] = (now_s + gap_s, min(2 * gap_s, GRANT_GAP_MAX_S))
            self._grants[to] = Draft(Frame(grant=grant), Tier.LATE, epoch=old_epoch)
            self.notify(now_s)

    def _is_drone(self, node_id: NodeId) -> bool:
        member = self._node.trust.member(node_id)
        return member is not None and member.role is Role.DRONE

    def _has_listener(self) -> bool:
        return self.heard_s >= self._up_s and bool(self.neighbourhood.peers)

    def _dues_s(self) -> list[float]:
        fresh_s, late_s, routine_s, bulk_s = self.outbox.dues_s
        quiet_s = self._beacon.due_s if self._node.ledger.alerts else math.inf
        if self.repair.tier is Tier.LATE:
            late_s = min(late_s, self._notice_s, quiet_s, self.repair.due_s)
            routine_s = min(routine_s, self._hello_s)
        else:
            late_s = min(late_s, self._notice_s, quiet_s)
            routine_s = min(routine_s, self._hello_s, self.repair.due_s)
        return [fresh_s, late_s, routine_s, min(bulk_s, self.courier.due_s)]

    def _draft(self, lowest: Tier, now_s: float) -> Draft | None:
        self.neighbourhood.forget(now_s - SILENCE_MAX_S)
        repairing = lowest >= self.repair.tier and self.repair.wishes_to_speak(now_s)
        if not (self._grants or self.freshness.wishes_to_speak):
            self._notice_s = math.inf
        due = [tier for tier, due_s in zip(Tier, self._dues_s(), strict=True) if due_s <= now_s]
        if not due or (tier := due[0]) > lowest:
            return None
        if tier is Tier.LATE and self._grants and self._notice_s <= now_s:
            return next(iter(self._grants.values()))

        frame = Frame(digest=self._node.ledger.digest)
        if tier is Tier.BULK and self.courier.due_s <= now_s:
            has_news = self.courier.fill(frame, self._room_bytes(frame, tier), now_s)
            return Draft(frame, tier) if has_news else None
        self.freshness.fill(frame)
        if repairing and tier is self.repair.tier:
            self.repair.fill(frame, self._room_bytes(frame, tier))
        if tier <= Tier.LATE and self._node.ledger.alerts and self._beacon.due_s <= now_s:
            self._beacon.load(now_s)
        draft = self._with_records(frame, tier, lowest, now_s)
        # An early hello rides along for a few bytes, where a frame of its own would cost 30.
        if self._hello_s - now_s < HELLO_INTERVAL_S / 3:
            self._add_hello(draft)
        return draft

    def _add_hello(self, draft: Draft) -> None:
        frame = draft.frame
        listing = self.neighbourhood.listing(self._frame_max_bytes[Tier.ROUTINE] // 8)
        if self.traits.all_hear_all and not self._has_listener():
            listing = frozenset({self._node.own_id})
        if len(id_list(listing)) < self._room_bytes(frame, draft.tier):
            frame.neighbours = listing

    def _sent(self, draft: Draft, now_s: float) -> None:
        frame, random = draft.frame, self.pace.random
        if frame.grant:
            del self._grants[next(iter(self._grants))]
            return
        self._beacon.sent(draft.packed, now_s)
        if frame.neighbours is not None:
            self.neighbourhood.announced(frame.neighbours)
            self._hello_s = now_s + HELLO_INTERVAL_S * random.uniform(1.0, 1.1)
        if frame.need or frame.fragments:
            self.courier.sent(frame, now_s)
        else:
            self.freshness.sent(frame)
        self.repair.sent(frame, now_s)
        if frame.ask and any(entry.surplus for entry in self._node.ledger.live.values()):
            # Digests will differ for hours, and asking would leave no airtime for reports.
            asking = Frame(ask=frame.ask, inventory=frame.inventory, want=frame.want)
            share = FLOODED_ASKING_SHARE * self.traits.duty_cycle
            self.repair.paused_until_s = now_s + self._cost(sealed_size(asking)) / share
        if not self.traits.all_hear_all:
            self.relay.sent(draft.packed, now_s)

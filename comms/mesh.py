"""One node's part in the mesh, across all its links. No I/O: the mesh agent drives it."""

import collections
import math
from collections.abc import Iterable, Sequence
from random import Random

from tocsin.comms import parcels
from tocsin.comms.budget import Tier
from tocsin.comms.choice import choose, needs_satellite
from tocsin.comms.counter import Counter
from tocsin.comms.frames import Fragment, Frame
from tocsin.comms.gossip import Gossip
from tocsin.comms.keyring import Grant, KeyChange, Keyring
from tocsin.comms.keys import Keys
from tocsin.comms.kinds import PARCEL, PLEA, REVOCATION, UPDATE, Kind, kind_numbered
from tocsin.comms.lane import Holdings, Lane, LaneState
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links.base import LinkTraits, Way
from tocsin.comms.outbox import Pending
from tocsin.comms.records import Record, Slot
from tocsin.comms.roster import Role
from tocsin.comms.trust import Trust
from tocsin.comms.uplink import Uplink
from tocsin.comms.wire import RejectedError
from tocsin.runtime.messages import Priority

PLEA_GAP_S = 3600.0
VERSION_LEASE = 16  # Small, since every reboot skips the rest of it, and versions are varints.


class Mesh:
    """Before a frame from `next_frame` leaves, save whatever says that it is `unsaved`."""

    def __init__(
        self, keys: Keys, random: Random, leased: int = 0, grants: Iterable[Grant] = ()
    ) -> None:
        self.ledger = Ledger()
        self.trust = Trust(keys)
        self.keyring = Keyring(keys, grants)
        self.parcels = parcels.Parcels(self.ledger)
        self.versions = Counter(leased, VERSION_LEASE)
        self.lanes: list[Lane] = []
        self.counts: collections.Counter[str] = collections.Counter()
        self.key_change: KeyChange | None = None  # The latest, for neighbours that missed it.
        self.urgency = 0.0
        self._keys = keys
        self._holdings = Holdings(keys.id, self.ledger, self.trust, self.parcels, random)
        self._authored: set[Slot] = set()  # Since this boot: newer than anything from before it.

    def add_lane(self, traits: LinkTraits, state: LaneState, now_s: float) -> Lane:
        lane = (Gossip if traits.way is Way.BOTH else Uplink)(self._holdings, traits, state, now_s)
        if isinstance(lane, Uplink):
            lane.is_called_for = lambda *alert: needs_satellite(self.lanes, self.urgency, *alert)
        self.lanes.append(lane)
        return lane

    def choose_links(self, urgency: float, radio_w: float | None, now_s: float) -> None:
        risen, self.urgency = urgency > self.urgency, urgency
        choose(self.lanes, urgency, radio_w, now_s)
        for lane in self.lanes:
            if risen and isinstance(lane, Uplink):
                lane.reconsider(now_s)

    def share(self, kind: Kind, key: int, body: bytes, now_s: float) -> Entry:
        return self._author(kind, key, body, now_s, now_s)

    def share_parcel(self, name: str, content: bytes, now_s: float) -> None:
        key, body, fragments = parcels.split(PARCEL, name, content)
        self._take_own_fragments(self.share(PARCEL, key, body, now_s), fragments)

    def adopt(self, record: Record, fragments: Sequence[bytes], now_s: float) -> Entry:
        """Spread what the root or an operator signed elsewhere. Raises `RejectedError`."""
        kind = kind_numbered(record.kind)
        if kind is None or not kind.signers:
            raise RejectedError("unknown_kind")
        self.trust.check_record(record, kind)
        entry = self.ledger.outranked_by(record, kind, now_s)
        if entry is None:
            entry = Entry(record, kind, now_s, now_s)
            self._enter(entry, now_s)
            self._spread(entry, None, None, now_s)
        elif entry.record != record:
            raise RejectedError("superseded")
        self._take_own_fragments(entry, fragments)
        return entry

    def file(self, entry: Entry, now_s: float) -> None:
        """Hold a record that has been checked. Only an operator may have many alerts."""
        self.ledger.add(entry)
        self.ledger.expire(now_s)
        member = self.trust.member(entry.record.origin)
        if entry.kind.priority is Priority.ALERT and member and member.role is not Role.OPERATOR:
            self.ledger.mark_crowd(entry)

    def review_trust(self) -> None:
        """Forget all that came from members which are now revoked or retired."""
        self.trust.revoke(e.record for e in self.ledger.entries.values() if e.kind is REVOCATION)
        self.ledger.forget(self.trust.barred)
        for lane in self.lanes:
            lane.neighbourhood.forget(-math.inf, self.trust.barred)

    def next_frame(self, lane: Lane, now_s: float) -> bytes | None:
        if (draft := lane.next_draft(now_s)) is None:
            return None
        self.counts["sent"] += 1
        if isinstance(lane, Gossip) and lane.repair.unanswered_by:
            self._plead(lane.take_deaf_holders()[-1:], now_s)
        self.keyring.advance(now_s)
        return self.keyring.seal(draft.frame, draft.epoch)

    def receive(
        self, lane: Lane, sealed: bytes, rssi_dbm: float | None, now_s: float, delay_s: float = 0.0
    ) -> list[Entry]:
        """Take in a frame, and return the records that are news or have a corrected age."""
        gossip = lane if isinstance(lane, Gossip) else None
        try:
            frame, epoch = self.keyring.open(sealed, now_s)
            self.trust.check_sender(frame.sender)
            trusted = self._admit(lane, gossip, frame, epoch, now_s)
        except RejectedError as rejection:
            self.counts[str(rejection)] += 1
            if str(rejection) == "unknown_key" and gossip:
                gossip.cannot_open(now_s)
            return []
        self.ledger.expire(now_s)
        if not trusted:
            gossip = None
        hears_us = gossip.meet(frame, rssi_dbm, now_s) if gossip else False
        news = []
        for record, age_s in frame.records:
            try:
                kind = kind_numbered(record.kind)
                if kind is None:
                    raise RejectedError("unknown_kind")
                heard = Entry(record, kind, now_s - age_s - delay_s, now_s)
                if (trusted or kind.signers) and (
                    entry := self._weigh(heard, gossip, frame, now_s)
                ):
                    news.append(entry)
                    self._spread(entry, lane if trusted else None, frame, now_s)
            except RejectedError as rejection:
                self.counts[str(rejection)] += 1
        if gossip:
            if frame.fragments or frame.need:
                self._take_fragments(gossip, frame, now_s)
            gossip.repair.compare(frame, hears_us, now_s)
        return news

    def _admit(
        self, lane: Lane, gossip: Gossip | None, frame: Frame, epoch: int, now_s: float
    ) -> bool:
        """Whether to believe all of a frame, or only what is signed. Raises if none of it."""
        freshness = lane.freshness
        if frame.grant and gossip:
            if self.keyring.accept(Grant(*frame.grant, now_s)):
                gossip.repair.doubt(now_s)
            return False
        fresh = freshness.is_fresh(frame)
        if epoch < self.keyring.epoch:
            self.counts["old_key"] += 1
            change = self.key_change
            if gossip and change and (wrapped := change.wrapped.get(frame.sender)):
                gossip.grant(frame.sender, epoch, (change.epoch, wrapped), now_s)
            if gossip and not fresh:
                raise RejectedError("replayed")
            return False
        # Heeded even from a stale frame: two nodes may have rolled back together.
        if frame.outbid and gossip and freshness.heed(frame):
            self.counts["outbid"] += 1
            self._say_again(gossip, now_s)
        if fresh:
            freshness.accept(frame)
            self.counts["received"] += 1
        elif gossip:
            if freshness.object_to(frame, now_s):
                gossip.notify(now_s)
            raise RejectedError("replayed")
        else:
            self.counts["replayed"] += 1  # An uplink cannot be told, so its signed word stands.
        return fresh

    def _weigh(
        self, heard: Entry, gossip: Gossip | None, frame: Frame, now_s: float
    ) -> Entry | None:
        record, kind = heard.record, heard.kind
        known = self.ledger.entries.get(record.slot)
        if known and known.record == record:
            return self._hear_again(known, heard.sent_s, gossip, frame, now_s) if gossip else None
        rival = self.ledger.outranked_by(record, kind, now_s)
        if rival and not (gossip and rival.expires_s <= now_s < heard.expires_s):
            return None
        self.trust.check_record(record, kind)
        if not (kind.relayed or record.origin == frame.sender):
            raise RejectedError("forged")
        if rival and gossip:
            # A live record that loses to a dead one: its origin has rolled back, and must be told.
            due_s = now_s + gossip.pace.wait_s(1, 8)
            audience = frozenset({frame.sender})
            gossip.outbox.add(Pending(rival, Tier.LATE, due_s, audience, even_expired=True))
            return None
        if record.origin == self._keys.id and self._outbid(heard, now_s):
            return None
        self._enter(heard, now_s)
        if heard.replaced and heard.expires_s <= now_s:
            for lane in self.lanes:  # The same news, on its way back to the origin.
                if isinstance(lane, Gossip):
                    due_s = now_s + lane.pace.wait_s(1, 8)
                    lane.outbox.add(Pending(heard, Tier.LATE, due_s, even_expired=True))
        return heard

    def _hear_again(
        self, known: Entry, sent_s: float, gossip: Gossip, frame: Frame, now_s: float
    ) -> Entry | None:
        gossip.relay.overheard(known.record.slot, frame.sender, now_s)
        if gossip.spool:
            gossip.unspool(known.record.slot)
        if not self.ledger.correct_age(known, sent_s):
            return None
        self.ledger.expire(now_s)
        if known.kind is PARCEL:
            self._track(known, now_s)
        return known if now_s < known.expires_s else None

    def _enter(self, entry: Entry, now_s: float) -> None:
        self.file(entry, now_s)
        if entry.kind is REVOCATION:
            self.review_trust()
        elif entry.kind is UPDATE or entry.kind is PARCEL:
            self._track(entry, now_s)

    def _spread(self, entry: Entry, source: Lane | None, frame: Frame | None, now_s: float) -> None:
        if frame and not (entry.kind.relayed and now_s < entry.expires_s):
            return
        for lane in self.lanes:
            if lane is source:
                if frame and isinstance(lane, Gossip):
                    lane.pass_on(entry, frame.sender, now_s)
            elif lane.in_use or entry.kind.priority is Priority.ALERT:
                lane.offer(entry, frame is not None, now_s)

    def _track(self, entry: Entry, now_s: float) -> None:
        try:
            self.parcels.track(entry)
        except RejectedError as rejection:  # The manifest still spreads: others may have room.
            self.counts[str(rejection)] += 1
        self._wake_couriers(now_s)

    def _wake_couriers(self, now_s: float) -> None:
        for lane in self.lanes:
            if isinstance(lane, Gossip):
                lane.courier.look_again(now_s)

    def _take_fragments(self, gossip: Gossip, frame: Frame, now_s: float) -> None:
        finished = len(self.parcels.finished)
        try:
            helped = any([self.parcels.take(fragment) for fragment in frame.fragments])  # noqa: C419
        except RejectedError as rejection:
            self.counts[str(rejection)] += 1
            return
        gossip.courier.heard(frame, helped, now_s)
        if len(self.parcels.finished) > finished:
            self._wake_couriers(now_s)

    def _take_own_fragments(self, entry: Entry, fragments: Sequence[bytes]) -> None:
        if fragments and entry.fingerprint not in self.parcels.transfers:
            raise RejectedError("no_room")
        for number, data in enumerate(fragments):
            self.parcels.take(Fragment(entry.fingerprint, number, data))

    def _plead(self, holders: Iterable[int], now_s: float) -> None:
        """Reach them the long way round, if there is one."""
        for holder in holders:
            last = self.ledger.entries.get((PLEA.number, self._keys.id, holder))
            if last is None or last.sent_s < now_s - PLEA_GAP_S:
                self.share(PLEA, holder, b"", now_s)

    def _say_again(self, gossip: Gossip, now_s: float) -> None:
        """A neighbour has been dropping this node's frames, and with them its alerts."""
        gossip.notify(now_s)
        gossip.repair.doubt(now_s)
        for entry in self._own_live(now_s):
            if entry.kind.priority is Priority.ALERT:
                gossip.outbox.add(Pending(entry, Tier.LATE, now_s + gossip.pace.wait_s(0.5, 2)))

    def _outbid(self, heard: Entry, now_s: float) -> bool:
        """This node hears a record that it wrote and forgot. Says whether to drop it."""
        if not heard.kind.signers:
            return True
        if self.versions.outbid(heard.record.version) or heard.record.slot in self._authored:
            self.counts["outbid"] += 1
            for entry in self._own_live(now_s):
                kind, record = entry.kind, entry.record
                if kind is not PARCEL:
                    self._author(kind, record.key, record.body(kind), entry.sent_s, now_s)
        return self.ledger.outranked_by(heard.record, heard.kind, now_s) is not None

    def _own_live(self, now_s: float) -> list[Entry]:
        entries = (self.ledger.entries.get(slot) for slot in sorted(self._authored))
        return [entry for entry in entries if entry and now_s < entry.expires_s]

    def _author(self, kind: Kind, key: int, body: bytes, sent_s: float, now_s: float) -> Entry:
        keys = self._keys
        record = Record.create(keys.signing_key, keys.id, kind, key, self.versions.next(), body)
        entry = Entry(record, kind, sent_s, now_s)
        self.ledger.expire(now_s)
        self._enter(entry, now_s)
        if sent_s < now_s:
            entry.renews = (
                False  # Said again after a rollback: to others it is news, not a renewal.
            )
        if kind.signers:
            self._authored = {record.slot, *(self._authored & self.ledger.entries.keys())}
        self._spread(entry, None, None, now_s)
        return entry

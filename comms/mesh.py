"""One node's part in the mesh, across all its links. No I/O: the mesh agent drives it."""

import collections
from collections.abc import Sequence

from tocsin.comms.counter import Counter
from tocsin.comms.frames import Sealer
from tocsin.comms.keys import Keys
from tocsin.comms.kinds import Kind, kind_numbered
from tocsin.comms.lane import Lane
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.records import Record, Slot
from tocsin.comms.wire import RejectedError
from tocsin.runtime.messages import NodeId


class Mesh:
    """Before a frame from `next_frame` leaves, save the ledger, the counter and the airtime."""

    def __init__(self, keys: Keys, ledger: Ledger, counter: Counter, lanes: Sequence[Lane]) -> None:
        self.ledger = ledger
        self.counter = counter
        self.lanes = lanes
        self.counts: collections.Counter[str] = collections.Counter()
        self._keys = keys
        self._sealer = Sealer(keys.network_key)
        self._authored: set[Slot] = set()  # Since this boot: newer than anything from before it.

    def share(self, kind: Kind, key: int, body: bytes, now_s: float) -> Entry:
        return self._author(kind, key, body, now_s, now_s)

    def next_frame(self, lane: Lane, now_s: float) -> bytes | None:
        frame = lane.next_frame(self._keys.id, now_s)
        if frame is None:
            return None
        self.counts["sent"] += 1
        return self._sealer.seal(frame._replace(counter=self.counter.next()))

    def receive(
        self, lane: Lane, sealed: bytes, rssi_dbm: float | None, now_s: float
    ) -> list[Entry]:
        """Take in a frame, and return the records that are news or have a corrected age."""
        try:
            frame = self._sealer.open(sealed)
            if frame.outbid and frame.outbid[0] == self._keys.id:
                # Heeded even from a stale frame: two nodes may have rolled back together.
                self._outbid(frame.outbid[1], now_s)
            self._check_fresh(lane, frame.sender, frame.counter, now_s)
        except RejectedError as rejection:
            self.counts[str(rejection)] += 1
            return []
        self.counts["received"] += 1
        lane.gossip.meet(frame, rssi_dbm, now_s)
        news = []
        for record, age_s in frame.records:
            try:
                if entry := self._file(lane, frame.sender, record, now_s - age_s, now_s):
                    news.append(entry)
            except RejectedError as rejection:
                self.counts[str(rejection)] += 1
        lane.gossip.compare(frame, now_s)
        return news

    def _check_fresh(self, lane: Lane, sender: NodeId, counter: int, now_s: float) -> None:
        if sender not in self._keys.roster:
            raise RejectedError("unknown_sender")
        highest = lane.counters.get(sender, 0)
        if sender == self._keys.id or counter <= highest:
            if counter < highest:
                lane.gossip.outbid(sender, highest, now_s)
            raise RejectedError("replayed")
        lane.counters[sender] = counter

    def _file(
        self, lane: Lane, sender: NodeId, record: Record, sent_s: float, now_s: float
    ) -> Entry | None:
        kind = kind_numbered(record.kind)
        if kind is None:
            raise RejectedError("unknown_kind")
        known = self.ledger.entries.get(record.slot)
        if known and known.record == record:
            for_age = self.ledger.correct_age(known, sent_s)
            lane.gossip.overheard(record.slot, sender)
            return known if for_age else None
        if not self.ledger.is_news(record, kind):
            return None
        self._authenticate(record, kind, sender)

        if record.origin == self._keys.id:
            self._outbid(record.version, now_s)
            if known and record.slot in self._authored:
                if not self.ledger.is_news(record, kind):
                    return None
                return self._author(kind, record.key, known.record.body(kind), known.sent_s, now_s)
        entry = Entry(record, kind, sent_s, now_s)
        self.ledger.add(entry)
        if now_s >= entry.expires_s:
            return None
        for other in self.lanes if kind.signers else ():
            other.gossip.relay(entry, sender if other is lane else None, now_s)
        return entry

    def _authenticate(self, record: Record, kind: Kind, sender: NodeId) -> None:
        member = self._keys.roster.get(record.origin)
        if member is None:
            raise RejectedError("unknown_origin")
        if not (record.is_signed_by(member, kind) if kind.signers else record.origin == sender):
            raise RejectedError("forged")

    def _outbid(self, seen: int, now_s: float) -> None:
        """This node's disk rolled back, so others dropped what it said since. Say it again."""
        if not self.counter.outbid(seen):
            return
        self.counts["outbid"] += 1
        for slot in sorted(self._authored):
            entry = self.ledger.entries.get(slot)
            if entry and now_s < entry.expires_s:
                kind, record = entry.kind, entry.record
                self._author(kind, record.key, record.body(kind), entry.sent_s, now_s)
        for lane in self.lanes:
            lane.gossip.reconnected(now_s)

    def _author(self, kind: Kind, key: int, body: bytes, sent_s: float, now_s: float) -> Entry:
        record = Record.create(self._keys, kind, key, self.counter.next(), body)
        entry = Entry(record, kind, sent_s, now_s)
        self.ledger.add(entry)
        self._authored = {record.slot, *(s for s in self._authored if s in self.ledger.entries)}
        for lane in self.lanes:
            lane.gossip.originate(entry, now_s)
        return entry

"""The records that a node holds, in bounded room, with how old each is."""

import math
from collections import defaultdict
from dataclasses import dataclass

from tocsin.comms.kinds import Kind
from tocsin.comms.records import Record, Slot
from tocsin.runtime.messages import NodeId

AGE_TOLERANCE_S = 60.0


@dataclass(slots=True)
class Entry:
    record: Record
    kind: Kind
    sent_s: float  # Minus infinity after a reboot of unknown length, until a neighbour says.
    received_s: float
    fingerprint: int = 0

    @property
    def expires_s(self) -> float:
        return self.sent_s + self.kind.lifetime_s


class Ledger:
    """Expired records stay on file until pushed out, so that a late echo cannot revive them."""

    def __init__(self) -> None:
        self.entries: dict[Slot, Entry] = {}
        self.unsaved: dict[Slot, None] = {}  # Slots changed or emptied since the owner last saved.
        self._allowances: defaultdict[tuple[NodeId, int], set[Slot]] = defaultdict(set)
        self._live: dict[int, Entry] = {}
        self._digest = 0
        self._live_until_s = -math.inf

    def is_news(self, record: Record, kind: Kind) -> bool:
        if known := self.entries.get(record.slot):
            return record.rank > known.record.rank
        peers = self._allowances.get((record.origin, kind.allowance), ())
        return len(peers) < kind.records_max or record.version > min(map(self._version, peers))

    def add(self, entry: Entry) -> None:
        """File a record for which `is_news` holds."""
        record, kind = entry.record, entry.kind
        self.entries[record.slot] = entry
        peers = self._allowances[record.origin, kind.allowance]
        peers.add(record.slot)
        if len(peers) > kind.records_max:
            oldest = min(peers, key=lambda slot: (self._version(slot), slot))
            peers.remove(oldest)
            del self.entries[oldest]
            self._changed(oldest, kind)
        if kind.signers:
            entry.fingerprint = record.fingerprint()
        self._changed(record.slot, kind)

    def correct_age(self, entry: Entry, sent_s: float) -> bool:
        """Believe a younger copy, but let nothing live past first receipt plus its lifetime."""
        sent_s = min(sent_s, entry.received_s)
        if sent_s <= entry.sent_s + AGE_TOLERANCE_S:
            return False
        entry.sent_s = sent_s
        self._changed(entry.record.slot, entry.kind)
        return True

    def live(self, now_s: float) -> dict[int, Entry]:
        """The unexpired records that all nodes should hold, by fingerprint."""
        if now_s >= self._live_until_s:
            alive = [e for e in self.entries.values() if e.kind.signers and now_s < e.expires_s]
            self._live = {entry.fingerprint: entry for entry in alive}
            self._digest = sum(self._live) & 0xFFFFFFFF
            self._live_until_s = min((entry.expires_s for entry in alive), default=math.inf)
        return self._live

    def digest(self, now_s: float) -> int:
        self.live(now_s)
        return self._digest

    def _version(self, slot: Slot) -> int:
        return self.entries[slot].record.version

    def _changed(self, slot: Slot, kind: Kind) -> None:
        if kind.signers:
            self.unsaved[slot] = None
            self._live_until_s = -math.inf

"""The records that a node holds, in bounded room, with how old each is."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Set
from dataclasses import dataclass

from tocsin.comms.kinds import REPORT, Kind
from tocsin.comms.records import Record, Slot, fingerprint
from tocsin.runtime.messages import NodeId, Priority

# Nodes disagree on an age by seconds; such a difference is worth neither correction nor repair.
AGE_TOLERANCE_S = 60.0
# Other records leave a digest's top six bits alone, so these show whether an alert is missing.
ROUTINE_MASK = (1 << 26) - 1
RENEWAL_SHARE = 0.35  # Of its lifetime. A record replaced sooner has something new to say.
BUSY_S = 40.0
CROWD = 8
SUSPECTS_MAX = 3  # Of each sort: the newest, the next to expire and the last expired.


@dataclass(slots=True, eq=False)
class Entry:
    record: Record
    kind: Kind
    sent_s: float  # Minus infinity after a reboot of unknown length, until a neighbour says.
    received_s: float
    fingerprint: int = 0
    replaced: int = 0  # The fingerprint of the live record that it took the place of.
    renews: bool = False  # Whether that was an earlier version, growing old.
    surplus: bool = False  # One of a flood of alerts, which must not take the others' airtime.

    @property
    def expires_s(self) -> float:
        return self.sent_s + self.kind.lifetime_s

    def age_s(self, now_s: float) -> float:
        return now_s - self.sent_s if self.sent_s > -math.inf else self.kind.lifetime_s


class Ledger:
    """Expired records stay on file until pushed out, so that a late echo cannot revive them.

    Call `expire` with the time before reading `live`, `digest` or `alerts`.
    """

    def __init__(self) -> None:
        self.entries: dict[Slot, Entry] = {}
        self.live: dict[int, Entry] = {}  # What all nodes should hold, by fingerprint.
        self.digest = 0  # The exclusive or of those fingerprints.
        self.alerts = 0  # How many of them are alerts that will pass.
        self.unsaved: dict[Slot, None] = {}  # Slots changed or emptied since the owner last saved.
        self._allowances: defaultdict[tuple[NodeId, int], set[Slot]] = defaultdict(set)
        self._replacements: dict[int, Entry] = {}  # By the change that each made to the digest.
        self._expiries: list[tuple[float, int]] = []  # A heap, which may hold outdated items.
        self._newest: deque[Entry] = deque(maxlen=SUSPECTS_MAX)
        self._lapsed: deque[Entry] = deque(maxlen=SUSPECTS_MAX)

    def outranked_by(self, record: Record, kind: Kind, now_s: float) -> Entry | None:
        """The entry on file that makes this record old news, if there is one."""
        if not kind.relayed:
            return None  # It comes in its origin's own frame, whose counter has been checked.
        rival = self.entries.get(record.slot)
        if rival is None:
            peers = self._allowances.get((record.origin, kind.allowance), ())
            if len(peers) < kind.records_max:
                return None
            rival = self.entries[min(peers, key=self._seniority)]
            if rival.sent_s == -math.inf:
                return None
        # Anybody can forge an unsigned version, so it counts only while its record lives.
        lapsed = not kind.signers and rival.expires_s <= now_s
        return None if lapsed or record.rank > rival.record.rank else rival

    def add(self, entry: Entry) -> None:
        """File a record that nothing outranks."""
        record, kind, slot = entry.record, entry.kind, entry.record.slot
        if (old := self.entries.get(slot)) and self._retire(old):
            entry.replaced = old.fingerprint
            if kind is REPORT:  # Or a thief could end an alarm by relaying its renewal as old.
                entry.sent_s = max(entry.sent_s, old.sent_s)
            entry.renews = entry.sent_s - old.sent_s > RENEWAL_SHARE * kind.lifetime_s
        peers = self._allowances[record.origin, kind.allowance]
        if slot not in peers and len(peers) >= kind.records_max:
            oldest = self.entries[min(peers, key=self._seniority)]
            entry.replaced = oldest.fingerprint if self._retire(oldest) else 0
            self._remove(oldest.record.slot)
        peers.add(slot)
        self.entries[slot] = entry
        if kind.signers:
            pressing = kind.priority is Priority.ALERT or kind.lifetime_s == math.inf
            entry.fingerprint = fingerprint(record) & (-1 if pressing else ROUTINE_MASK)
            self._enliven(entry)

    def mark_crowd(self, entry: Entry) -> None:
        """If its origin has many live records of its sort, they are all surplus."""
        slots = self._allowances[entry.record.origin, entry.kind.allowance]
        peers = [self.entries[slot] for slot in slots]
        if sum(peer.fingerprint in self.live for peer in peers) > CROWD:
            for peer in peers:
                peer.surplus = True

    def forget(self, origins: Set[NodeId]) -> None:
        for slot in [slot for slot in self.entries if slot[1] in origins]:
            self._remove(slot)
        self._list_expiries()

    def correct_age(self, entry: Entry, sent_s: float) -> bool:
        """Believe a younger copy, but let nothing live past first receipt plus its lifetime."""
        sent_s = min(sent_s, entry.received_s)
        if sent_s <= entry.sent_s + AGE_TOLERANCE_S:
            return False
        entry.sent_s = sent_s
        if entry.kind.signers:
            self._retire(entry)
            self._enliven(entry)
        return True

    def expire(self, now_s: float) -> None:
        while self._expiries and self._expiries[0][0] <= now_s:
            entry = self.live.get(heapq.heappop(self._expiries)[1])
            if entry and entry.expires_s <= now_s:
                self._retire(entry)
                self._lapsed.append(entry)

    def missing_from(self, digest: int, now_s: float) -> list[Entry] | None:
        """What the holder of `digest` lacks; None if it may hold something that this node lacks.

        The exclusive or of two digests is that of the records in which they differ. So try each
        set of the likely ones, and see whether what remains is nothing or one record held here.
        """
        if not (difference := digest ^ self.digest):
            return []
        if not digest:
            return list(self.live.values())
        suspects, remainders = self._suspects(now_s), [difference]
        for change, _ in suspects:  # So the bits of a remainder's index say which were tried.
            remainders += [rest ^ change for rest in remainders]
        if 0 in remainders:
            rest, others = 0, []
        elif held := self.live.keys() & remainders:
            rest, others = min(held), [self.live[min(held)]]
        elif held := self._replacements.keys() & remainders:
            rest, others = min(held), [self._replacements[min(held)]]
        else:
            return None
        tried = len(remainders) - 1 - remainders[::-1].index(rest)
        return [e for bit, (_, e) in enumerate(suspects) if e and tried >> bit & 1] + others

    def is_busy(self, now_s: float) -> bool:
        """Whether so much news is under way that digests must differ."""
        newest = self._newest
        return len(newest) == SUSPECTS_MAX and newest[0].received_s > now_s - BUSY_S

    def _suspects(self, now_s: float) -> list[tuple[int, Entry | None]]:
        """What each would change in a digest, and the record that its holder would lack."""
        soon_s, lately_s = now_s + AGE_TOLERANCE_S, now_s - AGE_TOLERANCE_S
        # The three least items of a heap are among its first seven.
        ending = [n for at_s, n in sorted(self._expiries[:7])[:SUSPECTS_MAX] if at_s < soon_s]
        ending += [e.fingerprint for e in self._lapsed if lately_s < e.expires_s <= now_s]
        new = [e for e in self._newest if e.fingerprint in self.live]
        return [*[(e.fingerprint ^ e.replaced, e) for e in new], *[(n, None) for n in ending]]

    def _seniority(self, slot: Slot) -> tuple[bool, int, Slot]:
        """A record of unknown age is never passed on, so it must not push out one that is."""
        entry = self.entries[slot]
        return entry.sent_s > -math.inf, entry.record.version, slot

    def _remove(self, slot: Slot) -> None:
        entry = self.entries.pop(slot)
        self._allowances[entry.record.origin, entry.kind.allowance].remove(slot)
        self._retire(entry)
        if entry.kind.signers:
            self.unsaved[slot] = None

    def _enliven(self, entry: Entry) -> None:
        self.unsaved[entry.record.slot] = None
        if entry.fingerprint in self.live:
            return  # A collision: the record still spreads and counts, but is not repaired.
        self.live[entry.fingerprint] = entry
        self._count(entry, 1)
        if entry.replaced:
            self._replacements[entry.fingerprint ^ entry.replaced] = entry
        self._newest.append(entry)
        if len(self._expiries) > 2 * len(self.live) + 64:
            self._list_expiries()
        else:
            heapq.heappush(self._expiries, (entry.expires_s, entry.fingerprint))

    def _list_expiries(self) -> None:
        self._expiries = sorted((e.expires_s, n) for n, e in self.live.items())

    def _retire(self, entry: Entry) -> bool:
        if was_live := self.live.get(entry.fingerprint) is entry:
            del self.live[entry.fingerprint]
            self._count(entry, -1)
            self._replacements.pop(entry.fingerprint ^ entry.replaced, None)
        return was_live

    def _count(self, entry: Entry, step: int) -> None:
        self.digest ^= entry.fingerprint
        if entry.kind.priority is Priority.ALERT and entry.kind.lifetime_s < math.inf:
            self.alerts += step

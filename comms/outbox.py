"""The records that wait for one link, and how they are packed into a frame."""

import math
from dataclasses import dataclass
from random import Random

from tocsin.comms.budget import Tier
from tocsin.comms.kinds import REPORT
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links.base import LinkTraits
from tocsin.comms.records import Record, Slot, encode_kind
from tocsin.comms.roster import Role
from tocsin.runtime.messages import NodeId, Priority

BEAT_BYTES = 120
BEAT_MIN_S = 0.025
TURN_SPARE_BYTES = 50
TURN_GUARD = 0.1
FRESH_S = 300.0
RECORD_HEAD_BYTES = 6  # As a rule.


class Pace:
    """Waits are counted in beats, the airtime of one signed record, so that they suit any link."""

    def __init__(self, traits: LinkTraits, random: Random) -> None:
        self.beat_s = max(traits.airtime_s(BEAT_BYTES), BEAT_MIN_S)
        self.random = random
        self._airtime_s = traits.airtime_s

    def turn_s(self, entry: Entry) -> float:
        """Long enough to hear a neighbour send this record."""
        size_bytes = len(entry.record.payload) + TURN_SPARE_BYTES
        return max(self._airtime_s(size_bytes), BEAT_MIN_S) + TURN_GUARD * self.beat_s

    def wait_s(self, beats_min: float, beats_max: float) -> float:
        return self.beat_s * (beats_min + (beats_max - beats_min) * self.random.random())


def tier_of(entry: Entry, bridged: bool, now_s: float) -> Tier:
    """What comes from another link ranks lower, so that a busy broker cannot crowd a radio."""
    if entry.kind.priority is not Priority.ALERT:
        return Tier.BULK if bridged or entry.kind.priority is Priority.BULK else Tier.ROUTINE
    if not entry.kind.signers:
        return Tier.LATE  # A beat cannot wait, but must leave the alerts their share.
    if entry.surplus:
        return Tier.BULK
    if entry.renews and entry.kind is REPORT:
        return Tier.ROUTINE  # A witness that says the same again must not delay one with news.
    return Tier.LATE if bridged or entry.sent_s < now_s - FRESH_S else Tier.FRESH


@dataclass(slots=True, eq=False)
class Pending:
    entry: Entry
    tier: Tier
    due_s: float
    audience: frozenset[NodeId] | None = None  # Who still needs it. None: send it regardless.
    senders: frozenset[NodeId] = frozenset()  # Who has sent it already.
    standby: bool = False  # It goes only if nobody else is heard to send it.
    repeats: int = 0
    even_expired: bool = False


def decides_verdicts(entry: Entry) -> bool:
    return entry.kind is REPORT or entry.kind.signers == {Role.OPERATOR}


def _precedence(pending: Pending) -> tuple[Tier, bool, float, bool]:
    """What decides a verdict goes first. An origin may hold many more records of other kinds."""
    entry, tier = pending.entry, pending.tier
    # In a backlog the newest alert goes first: the hazard of the older ones is likely known.
    turn_s = -entry.sent_s if tier is Tier.FRESH else pending.due_s
    # Who catches up hears a dismissal before its report, and so sounds no siren in between.
    return tier, not decides_verdicts(entry), turn_s, entry.kind is REPORT


class Outbox:
    def __init__(self, ledger: Ledger, pace: Pace) -> None:
        self.waiting: dict[Slot, Pending] = {}
        self.dues_s = [math.inf] * len(Tier)  # For each tier. They may be early, never late.
        self.routine_bytes = 0
        self._ledger = ledger
        self._pace = pace

    def add(self, pending: Pending) -> None:
        """It takes the place of an older version, and its turn if that is sooner."""
        slot = pending.entry.record.slot
        if old := self.remove(slot):
            pending.tier = min(pending.tier, old.tier)
            if not old.standby:
                pending.due_s = min(pending.due_s, old.due_s)
        self.waiting[slot] = pending
        self._weigh(pending, 1)
        if pending.due_s < self.dues_s[pending.tier]:
            self.dues_s[pending.tier] = pending.due_s
        if len(self.waiting) > len(self._ledger.entries):  # A flood, while the link is blocked.
            self.prune(-math.inf)

    def remove(self, slot: Slot) -> Pending | None:
        if pending := self.waiting.pop(slot, None):
            self._weigh(pending, -1)
            if pending.due_s <= self.dues_s[pending.tier]:
                dues_s = [p.due_s for p in self.waiting.values() if p.tier is pending.tier]
                self.dues_s[pending.tier] = min(dues_s, default=math.inf)
        return pending

    def hasten(self, tier: Tier, due_s: float) -> None:
        """Bring forward the first record of a tier, and with it all that fits beside it."""
        waiting = [p for p in self.waiting.values() if p.tier is tier and not p.standby]
        if waiting and due_s < self.dues_s[tier]:
            self.dues_s[tier] = min(waiting, key=lambda p: p.due_s).due_s = due_s

    def prune(self, now_s: float) -> None:
        """Drop what has expired or left the ledger."""
        for slot, pending in list(self.waiting.items()):
            expired = pending.entry.expires_s <= now_s and not pending.even_expired
            if expired or self._ledger.entries.get(slot) is not pending.entry:
                self.remove(slot)

    def pack(self, tier: Tier, lowest: Tier, room_bytes: int, now_s: float) -> list[Pending]:
        """What goes in a frame of this tier, which may take along records down to `lowest`."""
        soon_s = now_s + self._pace.beat_s
        # An alert waits out its turn, since another node may yet make it needless.
        ready = [
            p
            for p in self.waiting.values()
            if tier <= p.tier <= lowest
            and (p.due_s <= soon_s or (p.tier >= Tier.ROUTINE and not p.standby))
        ]
        ready.sort(key=_precedence)
        packed, kinds = [], set()
        for pending in ready:
            record, age_s = self.aged(pending, now_s)
            size = len(record.encode(age_s))
            size += 0 if record.kind in kinds else len(encode_kind(record.kind)) + 2
            if size <= room_bytes:
                packed.append(pending)
                kinds.add(record.kind)
                room_bytes -= size
            elif room_bytes < 2 * RECORD_HEAD_BYTES:
                break
        return sorted(packed, key=lambda p: p.entry.record.kind)

    def aged(self, pending: Pending, now_s: float) -> tuple[Record, float]:
        return pending.entry.record, pending.entry.age_s(now_s) + min(self._pace.beat_s, 2.0)

    def _weigh(self, pending: Pending, sign: int) -> None:
        if pending.tier is Tier.ROUTINE and not pending.standby:
            self.routine_bytes += sign * (len(pending.entry.record.payload) + RECORD_HEAD_BYTES)

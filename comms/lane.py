"""One link as the mesh sees it: what waits for it, and what it may spend."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import msgspec

from tocsin.comms.airtime import WINDOW_S
from tocsin.comms.budget import Allowance, EnergyPace, Spending, Tier
from tocsin.comms.counter import Counter
from tocsin.comms.frames import OVERHEAD_BYTES, Frame, sealed_size
from tocsin.comms.freshness import Freshness
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links.base import LinkTraits, Way
from tocsin.comms.neighbours import Neighbourhood
from tocsin.comms.outbox import Outbox, Pace, Pending
from tocsin.comms.parcels import Parcels
from tocsin.comms.records import Slot
from tocsin.comms.trust import Trust
from tocsin.runtime.messages import NodeId, Priority

DAY_S = 24 * 3600.0
ALERT_BYTES = 140
SPOOL_MAX = 1000
RETRY_S = (0.1, 5.0)  # It doubles from the first to the second.
UPLINK_RETRY_S = (10.0, 600.0)
SPARE_BYTES = 40  # More than the head of any record and a digest.


class Holdings(NamedTuple):
    """What a node's lanes have in common."""

    own_id: NodeId
    ledger: Ledger
    trust: Trust
    parcels: Parcels
    random: Random


class LaneState(msgspec.Struct):
    """What a lane keeps across reboots."""

    leased: int = 0
    spent: Sequence[Spending] = ()
    marks: dict[NodeId, int] = {}
    spool: Sequence[Slot] = ()


class Draft(NamedTuple):
    frame: Frame
    tier: Tier
    packed: Sequence[Pending] = ()
    epoch: int | None = None  # Of an old key to seal it with.


class Lane(ABC):
    def __init__(self, node: Holdings, traits: LinkTraits, state: LaneState, now_s: float) -> None:
        self.traits = traits
        self.up = False
        self.in_use = True  # Whether it carries routine records.
        self.pace = Pace(traits, node.random)
        self.outbox = Outbox(node.ledger, self.pace)
        self.neighbourhood = Neighbourhood(node.own_id, traits.all_hear_all)
        self.freshness = Freshness(node.own_id, Counter(state.leased), state.marks)
        self.energy = EnergyPace()
        # Alerts that this link still owes to whoever is at its far end. The ledger holds them.
        self.spool = dict.fromkeys(state.spool)
        self.spool_unsaved = False
        self._node = node
        self._spent = state.spent
        self._in_flight: Draft | None = None
        self._failures = 0
        self._blocked_s = [-math.inf] * len(Tier)
        frames = traits.satellite_frames_per_day
        limit, window_s = (frames, DAY_S) if frames else (traits.duty_cycle * WINDOW_S, WINDOW_S)
        self._allowance = Allowance(limit, window_s, state.spent, self._cost(ALERT_BYTES))
        self._frame_max_bytes = [self._largest_frame(tier) for tier in Tier]

    @abstractmethod
    def offer(self, entry: Entry, bridged: bool, now_s: float) -> None:
        """Carry what this node wrote or, if `bridged`, heard on another link."""

    @abstractmethod
    def _dues_s(self) -> list[float]:
        """When each tier next has something to say."""

    @abstractmethod
    def _draft(self, lowest: Tier, now_s: float) -> Draft | None:
        """The most pressing frame down to that tier. Nothing counts as said until `_sent`."""

    @abstractmethod
    def _sent(self, draft: Draft, now_s: float) -> None: ...

    @property
    def due_s(self) -> float:
        """When `next_draft` should be called."""
        if self._in_flight or not self.up:
            return math.inf
        dues_s = self._dues_s()
        if (due_s := min(dues_s)) >= self._blocked_s[-1]:  # The lowest tier is blocked longest.
            return due_s
        return min(map(max, dues_s, self._blocked_s, strict=True))

    @property
    def unsaved(self) -> bool:
        """Whether `state` must reach the disk before a frame leaves."""
        return self.freshness.counter.unsaved or self._allowance.unsaved is not None

    def state(self) -> LaneState:
        if self._allowance.unsaved is not None:
            self._spent = self._allowance.unsaved
        counter = self.freshness.counter
        counter.unsaved, self._allowance.unsaved, self.spool_unsaved = False, None, False
        return LaneState(counter.leased, self._spent, self.freshness.marks, list(self.spool))

    def set_up(self, up: bool, now_s: float) -> None:
        self.up = up
        if not up:
            self.finished(False, now_s)

    def grant_power(self, watts: float, now_s: float) -> None:
        if watts == self.energy.watts:
            return
        self.energy.grant(watts, now_s)
        self._blocked_s[Tier.ROUTINE :] = [self._blocked_s[Tier.LATE]] * 2

    def next_draft(self, now_s: float) -> Draft | None:
        """A frame that is due and affordable. What it costs counts as spent."""
        if now_s < self.due_s:
            return None
        if now_s < self.energy.free_s:
            self._block(Tier.ROUTINE, self.energy.free_s)
        open_tiers = sum([blocked_s <= now_s for blocked_s in self._blocked_s])
        self._node.ledger.expire(now_s)
        self._drop_what_cannot_go(now_s)
        if not (draft := self._draft(Tier(open_tiers - 1), now_s)):
            return None
        size_bytes = sealed_size(draft.frame)
        if cost := self._cost(size_bytes):
            if (free_s := self._allowance.free_at_s(cost, draft.tier, now_s)) > now_s:
                self._block(draft.tier, free_s)
                return None
            # The radio may wait for a clear channel, so book the latest time that it could end.
            self._allowance.spend(cost, now_s + self.traits.send_timeout_s + cost)
        if draft.tier >= Tier.ROUTINE:
            self.energy.spend(self.traits.energy_j(size_bytes), now_s)
        for pending in draft.packed:
            self.outbox.remove(pending.entry.record.slot)
        self._sent(draft, now_s)
        draft.frame.sender, draft.frame.counter = self._node.own_id, self.freshness.counter.next()
        self._in_flight = draft
        return draft

    def finished(self, delivered: bool, now_s: float) -> None:
        """The link has dealt with the last frame. What it failed to send waits again."""
        draft, self._in_flight = self._in_flight, None
        if draft is None:
            return
        self._failures = 0 if delivered else self._failures + 1
        if not delivered:
            first_s, longest_s = UPLINK_RETRY_S if self.traits.way is Way.OUT else RETRY_S
            self._block(Tier.FRESH, now_s + min(first_s * 2 ** min(self._failures, 9), longest_s))
        for pending in draft.packed:
            slot = pending.entry.record.slot
            if self._node.ledger.entries.get(slot) is not pending.entry:
                continue
            if not delivered:
                self.outbox.add(pending)
            elif self.spool and self._has_listener():
                self.unspool(slot)

    def book(self, size_bytes: int, tier: Tier, now_s: float) -> bool:
        """Spend airtime on something that is no frame, if there is enough left."""
        cost = self._cost(size_bytes)
        if affordable := self._allowance.free_at_s(cost, tier, now_s) <= now_s:
            self._allowance.spend(cost, now_s + self.traits.send_timeout_s + cost)
        return affordable

    def refund(self) -> None:
        """A bad view of the sky must not use up the day's messages."""
        if self._in_flight and self.traits.satellite_frames_per_day:
            self._allowance.refund()

    def unspool(self, slot: Slot) -> None:
        if slot in self.spool:
            del self.spool[slot]
            self.spool_unsaved = True

    def _has_listener(self) -> bool:
        return True

    def _add_to_spool(self, entry: Entry) -> None:
        if entry.kind.priority is Priority.ALERT and entry.kind.signers:
            self.spool[entry.record.slot], self.spool_unsaved = None, True
            if len(self.spool) > SPOOL_MAX:
                del self.spool[next(iter(self.spool))]

    def _spooled(self) -> list[Entry]:
        entries = self._node.ledger.entries
        self.spool = {slot: None for slot in self.spool if slot in entries}
        return [entries[slot] for slot in self.spool]

    def _with_records(self, frame: Frame, tier: Tier, lowest: Tier, now_s: float) -> Draft:
        # An alert travels light. Anything else takes along whatever is waiting.
        lowest = min(lowest, Tier.LATE if tier <= Tier.LATE else tier)
        packed = self.outbox.pack(tier, lowest, self._room_bytes(frame, tier), now_s)
        frame.records = [self.outbox.aged(pending, now_s) for pending in packed]
        return Draft(frame, tier, packed)

    def _room_bytes(self, frame: Frame, tier: Tier) -> int:
        return self._frame_max_bytes[tier] - sealed_size(frame)

    def _drop_what_cannot_go(self, now_s: float) -> None:
        self.outbox.prune(now_s)
        for slot, pending in list(self.outbox.waiting.items()):
            record = pending.entry.record
            room_bytes = self._frame_max_bytes[pending.tier] - OVERHEAD_BYTES
            if len(record.payload) + SPARE_BYTES > room_bytes:  # Only then is it worth encoding.
                alone = Frame(records=[self.outbox.aged(pending, now_s)], digest=0)
                if self._room_bytes(alone, pending.tier) < 1:
                    self.outbox.remove(slot)

    def _block(self, tier: Tier, until_s: float) -> None:
        for lower in range(tier, len(Tier)):
            self._blocked_s[lower] = max(self._blocked_s[lower], until_s)

    def _cost(self, size_bytes: int) -> float:
        if self.traits.satellite_frames_per_day is not None:
            return 1.0
        return self.traits.airtime_s(size_bytes)

    def _largest_frame(self, tier: Tier) -> int:
        """Under a tight duty cycle, a full frame could wait for ever."""
        size_bytes, most = self.traits.frame_max_bytes, self._allowance.limits[tier]
        while size_bytes > OVERHEAD_BYTES and self._cost(size_bytes) > most:
            size_bytes -= 1
        return size_bytes

"""Finds and mends the differences between what neighbours hold.

Every frame carries a digest, and most differences can be read from that alone. A node that cannot
explain a digest asks its sender. If that one cannot explain the asker's either, it lists what it
holds, and the asker sends what is missing there and wants what is missing here.
"""

import math
from collections import deque
from collections.abc import Iterable

from tocsin.comms.budget import Tier
from tocsin.comms.frames import PREFIX_BYTES, PREFIX_MAX, Frame, Inventory
from tocsin.comms.ledger import AGE_TOLERANCE_S, ROUTINE_MASK, Entry, Ledger
from tocsin.comms.outbox import Outbox, Pace, Pending, decides_verdicts, tier_of
from tocsin.comms.trickle import Trickle
from tocsin.runtime.messages import NodeId, Priority

# In beats.
TRICKLE_SHORTEST = 6.0
ANSWER_WAIT = (0.3, 2.0)
OFFER_WAIT = (10.0, 35.0)
IN_FLIGHT = 15.0
HOLD_BACK_MAX = 150.0

TRICKLE_LONGEST_S = 1800.0
ASKS_MAX = 4
REST_MIN_S = 120.0
REST_MAX_S = 6 * 3600.0
DISPUTES_MAX = 8
INVENTORY_HEAD_BYTES = 7


class Repair:
    def __init__(
        self, own_id: NodeId, outbox: Outbox, ledger: Ledger, pace: Pace, now_s: float
    ) -> None:
        self.tier = Tier.LATE  # Of what it has to say: routine, unless an alert may be missing.
        self.unanswered_by: list[NodeId] = []  # Twice asked for an alert in vain. For the owner.
        self.paused_until_s = -math.inf
        self._given_up_on: set[NodeId] = set()  # And no digest of theirs explained since.
        self._own_id = own_id
        self._outbox = outbox
        self._ledger = ledger
        self._pace = pace
        shortest_s = pace.beat_s * TRICKLE_SHORTEST
        self._trickle = Trickle(shortest_s, TRICKLE_LONGEST_S, pace.random, now_s)
        self._disputes: dict[NodeId, int] = {}  # Digests that this node cannot explain.
        self._differences_seen: deque[int] = deque(maxlen=64)
        self._asks = 0
        self._rest_s, self._rest_until_s = 0.0, -math.inf
        self._speak_s = self._held_back_s = math.inf
        self._asking: NodeId | None = None
        self._wants: set[int] = set()
        self._inventory_from: int | None = None
        self._offers: dict[NodeId, list[Pending]] = {}

    @property
    def due_s(self) -> float:
        return max(min(self._trickle.due_s, self._speak_s), self.paused_until_s)

    def doubt(self, now_s: float) -> None:
        """This node may have missed something."""
        self.tier, self._rest_until_s = Tier.LATE, -math.inf
        self._trickle.disagree(now_s)

    def compare(self, frame: Frame, hears_us: bool, now_s: float) -> None:
        """Call it once the frame's records are filed."""
        sender, digest = frame.sender, frame.digest
        if digest is None:
            return
        if sender in self._offers:
            self._withdraw_offers(sender)
        missing = self._ledger.missing_from(digest, now_s)
        if missing is None:
            self._dispute(frame, digest, hears_us, now_s)
        elif not missing:
            self._trickle.agree()
        elif frame.ask == self._own_id:
            self._send(missing, sender, ANSWER_WAIT, now_s)
        elif frame.ask is None and hears_us and not self._ledger.is_busy(now_s):
            # It will probably notice and ask, which is cheaper than several nodes answering.
            settled_s = now_s - self._pace.beat_s * IN_FLIGHT
            missed = [entry for entry in missing if entry.received_s <= settled_s]
            self._offers[sender] = self._send(missed, sender, OFFER_WAIT, now_s)
        if missing is not None:
            self._given_up_on.discard(sender)
        if self._disputes and missing is not None:
            self._disputes.pop(sender, None)
            self._review(now_s)
        if frame.inventory and frame.ask == self._own_id:
            self._answer_inventory(sender, frame.inventory, now_s)
        if frame.want and frame.ask == self._own_id:
            wanted = [e for n, e in self._ledger.live.items() if _prefix(n) in frame.want]
            self._send(wanted, sender, ANSWER_WAIT, now_s)

    def wishes_to_speak(self, now_s: float) -> bool:
        if now_s < self.paused_until_s:
            return False
        if self._trickle.due_s <= now_s:
            lonely = self._trickle.fire(now_s)
            if self._disputes:
                self._review(now_s)
                lonely = False
            if self._disputes and self._waits_for_calm(now_s):
                self._trickle.disagree(now_s)
            elif self._disputes and self._asking is None:
                # Each in turn, since the first may not hear this node.
                self._asking = list(self._disputes)[-1 - self._asks % len(self._disputes)]
                self._asks, self._held_back_s = self._asks + 1, math.inf
                if self._asks >= ASKS_MAX:
                    self._give_up(now_s)
            if lonely or self._asking:
                self._speak_s = min(self._speak_s, now_s)
        return self._speak_s <= now_s

    def fill(self, frame: Frame, room_bytes: int) -> None:
        frame.ask = self._asking
        count_max = max((room_bytes - INVENTORY_HEAD_BYTES - 4) // PREFIX_BYTES, 1)
        if self._wants:
            frame.want = frozenset(sorted(self._wants)[:count_max])
        elif (low := self._inventory_from) is not None:
            held = sorted({prefix for prefix in map(_prefix, self._ledger.live) if prefix >= low})
            listed = held[:count_max]
            high = PREFIX_MAX if listed == held else listed[-1]
            frame.inventory = Inventory(low, high, frozenset(listed))

    def sent(self, frame: Frame, now_s: float) -> None:
        if frame.ask != self._asking:
            return
        self._wants -= frame.want
        if frame.inventory:
            high = frame.inventory.high
            self._inventory_from = high + 1 if high < PREFIX_MAX else None
        if self._wants or self._inventory_from is not None:
            self._speak_s = now_s + self._pace.wait_s(6, 12)
        else:
            self._speak_s, self._asking = math.inf, None

    def _dispute(self, frame: Frame, digest: int, hears_us: bool, now_s: float) -> None:
        difference = digest ^ self._ledger.digest
        if difference > ROUTINE_MASK and self.tier is not Tier.LATE:
            self._disputes.clear()  # Start afresh, and at once.
            self.tier, self._asks = Tier.LATE, 0
        elif difference <= ROUTINE_MASK and not (self._disputes or self._asking):
            self.tier = Tier.ROUTINE
        if frame.ask == self._own_id:
            if not (frame.inventory or frame.want or self._asking):
                self._asking, self._inventory_from = frame.sender, 0
                self._speak_s = min(self._speak_s, now_s + self._pace.wait_s(*ANSWER_WAIT))
            return
        if hears_us and difference not in self._differences_seen:
            self._differences_seen.append(difference)
        elif now_s < self._rest_until_s:
            return
        if not self._disputes:
            self._trickle.disagree(now_s)
        self._disputes.pop(frame.sender, None)
        self._disputes[frame.sender] = digest
        if len(self._disputes) > DISPUTES_MAX:
            del self._disputes[next(iter(self._disputes))]

    def _waits_for_calm(self, now_s: float) -> bool:
        """In a burst, what is missing is mostly on its way, and asking would add to the jam."""
        self._held_back_s = min(self._held_back_s, now_s)
        return (
            self._ledger.is_busy(now_s)
            and now_s < self._held_back_s + HOLD_BACK_MAX * self._pace.beat_s
        )

    def _give_up(self, now_s: float) -> None:
        """A dispute that repair cannot settle must fade, or it would drain the battery."""
        rest_s = min(max(2 * self._rest_s, REST_MIN_S), REST_MAX_S)
        if self.tier is Tier.LATE:
            self.unanswered_by = [n for n in self._disputes if n in self._given_up_on]
            self._given_up_on.update(self._disputes)
        self._disputes.clear()
        self._review(now_s)
        self._rest_s, self._rest_until_s = rest_s, now_s + rest_s

    def _review(self, now_s: float) -> None:
        """Drop the disputes that the records filed since have explained."""
        explain = self._ledger.missing_from
        self._disputes = {n: d for n, d in self._disputes.items() if explain(d, now_s) is None}
        if not self._disputes:
            self._asks, self._rest_s, self._held_back_s = 0, 0.0, math.inf
            self._trickle.settle(now_s)

    def _answer_inventory(self, sender: NodeId, inventory: Inventory, now_s: float) -> None:
        low, high, listed = inventory
        held = [(_prefix(n), entry) for n, entry in self._ledger.live.items()]
        missing = [entry for n, entry in held if low <= n <= high and n not in listed]
        self._send(missing, sender, (3.0, 8.0), now_s)
        wants = listed - {n for n, _ in held}
        if not wants and high == PREFIX_MAX and not low:
            self._disputes.pop(sender, None)
            self._review(now_s)
        elif wants and self._asking in (None, sender):
            self._wants |= wants
            self._asking = sender
            self._speak_s = min(self._speak_s, now_s + self._pace.wait_s(*ANSWER_WAIT))

    def _send(
        self, entries: Iterable[Entry], to: NodeId, wait: tuple[float, float], now_s: float
    ) -> list[Pending]:
        """Returns what it added to the outbox."""
        due_s, added = now_s + self._pace.wait_s(*wait), []
        for entry in entries:
            if entry.expires_s < now_s + AGE_TOLERANCE_S:
                continue
            tier = max(tier_of(entry, False, now_s), Tier.LATE)
            pressing = entry.kind.priority is Priority.ALERT or decides_verdicts(entry)
            if pressing and not entry.surplus and wait is not OFFER_WAIT:
                tier = Tier.LATE  # Even a renewal: the asker may lack the first version too.
            pending = self._outbox.waiting.get(entry.record.slot)
            if pending and not pending.standby and pending.tier <= tier:
                if pending.audience is not None:
                    pending.audience |= {to}
                if pending.due_s <= due_s or wait is OFFER_WAIT:
                    continue
            others = pending.audience if pending and not pending.standby else frozenset()
            added.append(Pending(entry, tier, due_s, None if others is None else others | {to}))
            self._outbox.add(added[-1])
        return added

    def _withdraw_offers(self, sender: NodeId) -> None:
        """Its new frame says afresh what it lacks."""
        for pending in self._offers.pop(sender, ()):
            slot = pending.entry.record.slot
            if self._outbox.waiting.get(slot) is pending and pending.audience == frozenset(
                {sender}
            ):
                self._outbox.remove(slot)


def _prefix(fingerprint: int) -> int:
    return fingerprint & PREFIX_MAX

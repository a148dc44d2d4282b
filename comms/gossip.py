"""What to say on one link, and when. No I/O: frames and time go in, frames come out.

News is pushed at once, and relayed only while some neighbour is not covered by a sender already
heard. Every frame carries a digest; when digests differ, a Trickle timer makes the two sides
swap inventories, and whoever holds what the other lacks sends it.
"""

import math
from collections import deque
from dataclasses import dataclass
from random import Random

from tocsin.comms import frames
from tocsin.comms.frames import FINGERPRINT_BYTES, FINGERPRINT_MAX, Frame, Inventory
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links.base import LinkTraits
from tocsin.comms.neighbours import Neighbourhood
from tocsin.comms.records import Slot
from tocsin.comms.trickle import Trickle
from tocsin.runtime.messages import NodeId, Priority

HELLO_INTERVAL_S = 900.0
# Waits are counted in beats, the airtime of one signed record, so that they suit any link.
BEAT_BYTES = 120
BEAT_MIN_S = 0.025
RELAY_BEATS = 6.0
REPAIR_BEATS = 8.0
ROUTINE_HOLD_BEATS = 25.0
TRICKLE_BEATS = 40.0
EXPIRING_S = 90.0  # Nodes disagree on an age by seconds; such a difference is not worth repair.


@dataclass(slots=True)
class _Pending:
    entry: Entry
    due_s: float
    audience: set[NodeId] | None  # Who still needs it. None: send it whatever is overheard.


class Gossip:
    def __init__(self, ledger: Ledger, traits: LinkTraits, random: Random, now_s: float) -> None:
        self.neighbourhood = Neighbourhood(traits.all_hear_all)
        self._ledger = ledger
        self._traits = traits
        self._random = random
        self._beat_s = max(traits.airtime_s(BEAT_BYTES), BEAT_MIN_S)
        self._pending: dict[Slot, _Pending] = {}
        self._trickle = Trickle(self._beat_s * TRICKLE_BEATS, 2 * HELLO_INTERVAL_S, random, now_s)
        self._hello_s = now_s + self._wait_s(0, TRICKLE_BEATS)
        self._control_s = math.inf  # When a digest, inventory or outbid wants a frame of its own.
        self._disputed = False
        self._disputes_seen: deque[tuple[int, int]] = deque(maxlen=64)
        self._inventory_from: int | None = None
        self._outbids: dict[NodeId, int] = {}

    @property
    def due_s(self) -> float:
        due_s = min(self._hello_s, self._trickle.due_s, self._control_s)
        for pending in self._pending.values():
            due_s = min(due_s, pending.due_s)
        return due_s

    def reconnected(self, now_s: float) -> None:
        self._hello_s = min(self._hello_s, now_s + self._wait_s(0, TRICKLE_BEATS))
        self._trickle.disagree(now_s)

    def originate(self, entry: Entry, now_s: float) -> None:
        beats = 1.0 if entry.kind.priority is Priority.ALERT else ROUTINE_HOLD_BEATS
        self._queue(entry, now_s + self._wait_s(0, beats), None, now_s)

    def relay(self, entry: Entry, sender: NodeId | None, now_s: float) -> None:
        """Pass on news. `sender` is None when it came over another link."""
        audience = set(self.neighbourhood.peers) - {entry.record.origin}
        if sender is not None:
            audience = self.neighbourhood.missed_by(sender, audience)
        # Whoever has most neighbours left to tell goes first, and spares the others.
        beats = RELAY_BEATS / math.sqrt(len(audience) or 1)
        if entry.kind.priority is not Priority.ALERT:
            beats += ROUTINE_HOLD_BEATS
        self._queue(entry, now_s + self._wait_s(beats / 4, beats * 1.5), audience, now_s)

    def overheard(self, slot: Slot, sender: NodeId) -> None:
        """Somebody else sent a record that this node holds too."""
        pending = self._pending.get(slot)
        if pending and pending.audience is not None:
            pending.audience = self.neighbourhood.missed_by(sender, pending.audience)
            if not pending.audience:
                del self._pending[slot]

    def meet(self, frame: Frame, rssi_dbm: float | None, now_s: float) -> None:
        """Learn the neighbourhood from a frame, before its records are filed."""
        is_new = frame.sender not in self.neighbourhood.peers
        peer = self.neighbourhood.heard(frame.sender, rssi_dbm, now_s)
        if frame.neighbours is not None:
            # A list that has halved means a reboot: that node must learn its neighbours again.
            is_new |= 2 * len(frame.neighbours) < len(peer.reaches)
            peer.reaches = frame.neighbours
        if is_new:
            self._hello_s = min(self._hello_s, now_s + self._wait_s(40, 160))

    def compare(self, frame: Frame, now_s: float) -> None:
        """Compare holdings with the sender, after the frame's records are filed."""
        digest = self._ledger.digest(now_s)
        if frame.digest == digest:
            self._trickle.agree()
        elif frame.digest is not None:
            self._disputed = True
            # A dispute that repair cannot settle must fade, or it would drain the battery.
            if (digest, frame.digest) not in self._disputes_seen:
                self._disputes_seen.append((digest, frame.digest))
                self._trickle.disagree(now_s)
        if frame.inventory:
            self._repair(frame.sender, frame.inventory, now_s)

    def outbid(self, node_id: NodeId, counter: int, now_s: float) -> None:
        """Tell a neighbour whose disk rolled back how far its counter had come."""
        self._outbids[node_id] = counter
        self._control_s = min(self._control_s, now_s + self._wait_s(1, REPAIR_BEATS))

    def draft(self, blank: Frame, now_s: float, alerts_only: bool) -> tuple[Frame, Priority] | None:
        """Fill `blank` with what is most pressing. Nothing counts as said until `sent`."""
        self._tick(now_s)
        waiting = sorted(self._pending.values(), key=lambda p: (p.entry.kind.priority, p.due_s))
        if alerts_only:
            waiting = [p for p in waiting if p.entry.kind.priority is Priority.ALERT]
        priorities = [p.entry.kind.priority for p in waiting if p.due_s <= now_s]
        if min(self._control_s, self._hello_s) <= now_s:
            priorities.append(Priority.ROUTINE)
        if not priorities or (alerts_only and min(priorities) is not Priority.ALERT):
            return None
        priority = min(priorities)

        frame = blank._replace(digest=self._ledger.digest(now_s))
        if priority is not Priority.ALERT:
            frame = self._with_control(frame, now_s)
        return self._with_records(frame, waiting, priority, now_s), priority

    def sent(self, frame: Frame, now_s: float) -> None:
        for record, _ in frame.records:
            del self._pending[record.slot]
        if frame.neighbours is not None:
            self._hello_s = now_s + HELLO_INTERVAL_S * self._random.uniform(1.0, 1.1)
        if frame.outbid:
            del self._outbids[frame.outbid[0]]
        if frame.inventory:
            high = frame.inventory.high
            self._inventory_from = high + 1 if high < FINGERPRINT_MAX else None
        more = self._outbids or self._inventory_from is not None
        self._control_s = now_s + self._wait_s(3, REPAIR_BEATS) if more else math.inf

    def alert_due_s(self) -> float:
        alerts = (p for p in self._pending.values() if p.entry.kind.priority is Priority.ALERT)
        return min((pending.due_s for pending in alerts), default=math.inf)

    def _tick(self, now_s: float) -> None:
        self.neighbourhood.forget_silent(now_s)
        for slot, pending in list(self._pending.items()):
            entry = pending.entry
            if entry.expires_s <= now_s or self._ledger.entries.get(slot) is not entry:
                del self._pending[slot]
        if self._trickle.due_s <= now_s:
            if self._trickle.fire(now_s) or self._disputed:
                self._control_s = min(self._control_s, now_s)
            if self._disputed and self._inventory_from is None:
                self._inventory_from = 0
            self._disputed = False

    def _with_control(self, frame: Frame, now_s: float) -> Frame:
        if self._outbids:
            frame = frame._replace(outbid=next(iter(self._outbids.items())))
        # An early hello rides along for a few bytes, where a frame of its own would cost 30.
        if self._hello_s - now_s < HELLO_INTERVAL_S / 3:
            listing = self.neighbourhood.listing(self._traits.frame_max_bytes // 8)
            frame = frame._replace(neighbours=listing)
        if (low := self._inventory_from) is not None:
            room = self._room_bytes(frame) - frames.INVENTORY_HEAD_BYTES
            held = sorted(n for n in self._ledger.live(now_s) if n >= low)
            listed = held[: max(room // FINGERPRINT_BYTES, 1)]
            high = FINGERPRINT_MAX if listed == held else listed[-1]
            frame = frame._replace(inventory=Inventory(low, high, frozenset(listed)))
        return frame

    def _with_records(
        self, frame: Frame, waiting: list[_Pending], priority: Priority, now_s: float
    ) -> Frame:
        room, records = self._room_bytes(frame), []
        for pending in waiting:
            entry = pending.entry
            # An alert travels light. Anything else takes along whatever is waiting.
            if priority is Priority.ALERT and entry.kind.priority is not Priority.ALERT:
                break
            age_s = now_s - entry.sent_s + self._beat_s
            if (size := len(entry.record.encode(age_s))) <= room:
                records.append((entry.record, age_s))
                room -= size
        return frame._replace(records=records)

    def _repair(self, asker: NodeId, inventory: Inventory, now_s: float) -> None:
        for fingerprint, entry in self._ledger.live(now_s).items():
            if not inventory.low <= fingerprint <= inventory.high:
                continue
            slot = entry.record.slot
            if fingerprint in inventory.fingerprints or entry.expires_s < now_s + EXPIRING_S:
                continue
            if slot not in self._pending:
                due_s = now_s + self._wait_s(0.5, REPAIR_BEATS * 2)
                self._queue(entry, due_s, {asker}, None)
            elif (audience := self._pending[slot].audience) is not None:
                audience.add(asker)

    def _queue(
        self, entry: Entry, due_s: float, audience: set[NodeId] | None, news_s: float | None
    ) -> None:
        if news_s is not None and entry.kind.signers:
            self._disputed = False  # Digests heard before this record say nothing now.
            self._trickle.disagree(news_s)
        self._pending.pop(entry.record.slot, None)
        largest = Frame(0, 0, [(entry.record, entry.kind.lifetime_s)], digest=0)
        if audience != set() and self._room_bytes(largest) >= 0:
            self._pending[entry.record.slot] = _Pending(entry, due_s, audience)

    def _room_bytes(self, frame: Frame) -> int:
        return self._traits.frame_max_bytes - frames.sealed_size(frame)

    def _wait_s(self, beats_min: float, beats_max: float) -> float:
        return self._beat_s * self._random.uniform(beats_min, beats_max)

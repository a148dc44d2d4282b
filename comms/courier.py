"""Fetches and serves the fragments of large objects over one link."""

import math

from tocsin.comms.frames import WINDOW_FRAGMENTS, Fragment, Frame, Need
from tocsin.comms.outbox import Pace
from tocsin.comms.parcels import DATA_BYTES, HASH_BYTES, Parcels
from tocsin.runtime.messages import NodeId

# In beats.
FRAGMENT_GAP = (2.5, 4.0)  # From start to start, so that alerts find the channel free.
OFFER_WAIT = (1.0, 12.0)
PATIENCE = 30.0

PATIENCE_MAX_S = 1800.0
FRAGMENT_BYTES = 9 + DATA_BYTES + HASH_BYTES
ANYBODY = 0


class Courier:
    def __init__(self, own_id: NodeId, parcels: Parcels, pace: Pace) -> None:
        self.due_s = math.inf
        self._own_id = own_id
        self._parcels = parcels
        self._pace = pace
        self._need_s = self._serve_s = math.inf
        self._tries = 0  # Since the last fragment that helped.
        self._source = (0, ANYBODY)  # The parcel being fetched, and who last sent a part of it.
        self._last_asked = 0
        self._to_serve: dict[tuple[int, int], None] = {}
        self._unanswered: dict[int, int] = {}  # Asked of anybody before this node had it.

    def look_again(self, now_s: float) -> None:
        """There is a new manifest, a finished object or a new neighbour."""
        if self._parcels.transfers:
            self._tries = 0
            self._need_s = min(self._need_s, now_s + self._pace.wait_s(4, PATIENCE))
            unanswered, self._unanswered = self._unanswered, {}
            for parcel, first in unanswered.items():
                self._answer(Need(parcel, ANYBODY, first, 1), now_s)
            self._reschedule()

    def heard(self, frame: Frame, helped: bool, now_s: float) -> None:
        for parcel, number, _ in frame.fragments:
            self._to_serve.pop((parcel, number), None)
        if helped:
            parcel, number, _ = frame.fragments[-1]
            paused = number >= self._last_asked and self._tries
            self._tries, self._source = 0, (parcel, frame.sender)
            wait = (1.0, 4.0) if paused or number == self._last_asked else (8.0, 16.0)
            self._need_s = now_s + self._pace.wait_s(*wait)
        if frame.need and frame.need.holder in (self._own_id, ANYBODY):
            self._answer(frame.need, now_s)
        self._reschedule()

    def fill(self, frame: Frame, room_bytes: int, now_s: float) -> bool:
        """Whether there is anything to send."""
        self._parcels.tidy()
        transfers = self._parcels.transfers
        fits = room_bytes // FRAGMENT_BYTES
        self._to_serve = {part: None for part in self._to_serve if part[0] in transfers and fits}
        if self._serve_s <= now_s:
            parts = list(self._to_serve)[:fits]
            frame.fragments = [Fragment(p, n, transfers[p].fragments[n]) for p, n in parts]
        if self._need_s <= now_s and not frame.fragments:
            frame.need = self._need()
            if not (frame.need and fits):
                frame.need, self._need_s = None, math.inf
        self._reschedule()
        return bool(frame.fragments or frame.need)

    def sent(self, frame: Frame, now_s: float) -> None:
        for parcel, number, _ in frame.fragments:
            self._to_serve.pop((parcel, number), None)
            self._serve_s = now_s + self._pace.wait_s(*FRAGMENT_GAP)
        if frame.need:
            self._last_asked = frame.need.first + frame.need.mask.bit_length() - 1
            patience_s = self._pace.wait_s(PATIENCE, 2 * PATIENCE) * 2 ** min(self._tries, 20)
            self._need_s = now_s + min(patience_s, PATIENCE_MAX_S)
            self._tries += 1
        self._reschedule()

    def _need(self) -> Need | None:
        if not (wanted := self._parcels.wanted()):
            return None
        parcel, holder = self._source
        transfer = self._parcels.transfers.get(parcel)
        if self._tries > 1 or transfer not in wanted or transfer is None:
            # Each in turn, so that one which nobody has does not hold up the others.
            transfer, holder = wanted[self._tries % len(wanted)], ANYBODY
        first = len(transfer.fragments)
        window = range(first, min(first + WINDOW_FRAGMENTS, transfer.manifest.count))
        mask = sum(1 << number - first for number in window if number not in transfer.early)
        return Need(transfer.entry.fingerprint, holder, first, 1 if holder == ANYBODY else mask)

    def _answer(self, need: Need, now_s: float) -> None:
        if (transfer := self._parcels.transfers.get(need.parcel)) is None:
            return
        asked = (need.first + bit for bit in range(WINDOW_FRAGMENTS) if need.mask >> bit & 1)
        if held := [number for number in asked if number < len(transfer.fragments)]:
            self._to_serve |= {(need.parcel, number): None for number in held}
            wait = OFFER_WAIT if need.holder == ANYBODY else (0.3, 1.0)
            self._serve_s = min(self._serve_s, now_s + self._pace.wait_s(*wait))
        else:
            self._unanswered[need.parcel] = need.first

    def _reschedule(self) -> None:
        if not self._to_serve:
            self._serve_s = math.inf
        self.due_s = min(self._need_s, self._serve_s)

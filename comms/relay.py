"""Pushes news over a shared link, with as few relays as still reach everybody."""

import math
from collections.abc import Sequence

from tocsin.comms.budget import Tier
from tocsin.comms.frames import OVERHEAD_BYTES, Frame
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.neighbours import Neighbourhood
from tocsin.comms.outbox import Outbox, Pace, Pending, tier_of
from tocsin.comms.records import Slot
from tocsin.comms.trust import Trust
from tocsin.runtime.messages import NodeId

# In beats.
RELAY_WAIT = 5.0
STANDBY_WAIT = (12.0, 20.0)
SIGNED_HOLD = 25.0
UNSIGNED_HOLD = 90.0

VIA_MAX = 3
LATE_S = 30.0


class Relay:
    def __init__(
        self,
        outbox: Outbox,
        neighbourhood: Neighbourhood,
        ledger: Ledger,
        trust: Trust,
        pace: Pace,
        frame_max_bytes: int,
    ) -> None:
        self._outbox = outbox
        self._neighbourhood = neighbourhood
        self._ledger = ledger
        self._trust = trust
        self._pace = pace
        self._batch_bytes = 0.9 * (frame_max_bytes - OVERHEAD_BYTES)

    def originate(self, entry: Entry, bridged: bool, now_s: float) -> None:
        """Send what this node wrote, or what it heard on another link."""
        tier = tier_of(entry, bridged, now_s)
        if tier <= Tier.LATE:
            wait_s = self._pace.wait_s(0, RELAY_WAIT if bridged else 1)
        else:
            wait_s = self._hold_s(entry) * self._pace.random.random()
        # Where two nodes bridge the same links, the first to speak spares the other.
        audience = self._neighbourhood.audience() if bridged else None
        repeats = int(tier is Tier.FRESH)
        self._add(Pending(entry, tier, now_s + wait_s, audience, repeats=repeats), now_s)

    def relay(self, entry: Entry, frame: Frame, now_s: float) -> None:
        """Pass on what was heard on this link, unless others will."""
        neighbourhood, tier = self._neighbourhood, tier_of(entry, False, now_s)
        senders = frame.via | {frame.sender, entry.record.origin}
        late = bool(entry.kind.signers) and entry.sent_s < now_s - LATE_S
        # A late copy is a repair: whoever sent it before was evidently not heard by all.
        audience = neighbourhood.missed_by(
            {frame.sender} if late and tier <= Tier.LATE else senders,
            neighbourhood.audience() - {entry.record.origin},
        )
        if late:
            audience = frozenset(n for n in audience if self._may_lack(n, entry, now_s))
        pending = Pending(entry, tier, now_s, audience, senders)
        if tier <= Tier.LATE and neighbourhood.guards_the_unheard(self._trust.roster):
            pending.audience = None
        elif not audience:
            return
        elif neighbourhood.others_will_reach(senders, audience):
            if tier > Tier.LATE:
                return
            pending.standby = True  # They may have burnt, or not have heard.
        pending.due_s += self._wait_s(pending)
        self._add(pending, now_s)

    def overheard(self, slot: Slot, frame: Frame) -> None:
        """Somebody else sent a record that this node holds too."""
        pending = self._outbox.waiting.get(slot)
        if pending is None or pending.audience is None:
            return
        news = frame.via | {frame.sender} if pending.senders else frozenset({frame.sender})
        pending.audience = self._neighbourhood.missed_by(news, pending.audience)
        if pending.senders:
            pending.senders |= news
        if (
            pending.standby
            or not pending.audience
            or (
                pending.senders
                and self._neighbourhood.others_will_reach(pending.senders, pending.audience)
            )
        ):
            self._outbox.remove(slot)

    def sent(self, packed: Sequence[Pending], now_s: float) -> None:
        """A new alert goes once more if no neighbour is heard to pass it on."""
        for pending in packed:
            if pending.repeats and (audience := self._neighbourhood.audience()):
                due_s = now_s + self._pace.wait_s(RELAY_WAIT * 1.5, RELAY_WAIT * 2.5)
                self._outbox.add(Pending(pending.entry, Tier.LATE, due_s, audience, standby=True))

    @staticmethod
    def via(packed: Sequence[Pending]) -> frozenset[NodeId]:
        if len(packed) != 1 or packed[0].tier is not Tier.FRESH:
            return frozenset()
        return frozenset(sorted(packed[0].senders - {packed[0].entry.record.origin})[:VIA_MAX])

    def _may_lack(self, node_id: NodeId, entry: Entry, now_s: float) -> bool:
        digest = self._neighbourhood.peers[node_id].digest
        missing = None if digest is None else self._ledger.missing_from(digest, now_s)
        return missing is None or entry in missing

    def _wait_s(self, pending: Pending) -> float:
        if pending.standby:
            return self._pace.wait_s(*STANDBY_WAIT)
        if pending.tier > Tier.LATE:
            return self._hold_s(pending.entry) * self._pace.random.uniform(0.75, 1.25)
        # Whoever has most neighbours left to tell goes first, and spares the others.
        beats = RELAY_WAIT / math.sqrt(len(pending.audience or ()) or 1)
        return self._pace.wait_s(beats / 8, beats * 1.5)

    def _hold_s(self, entry: Entry) -> float:
        telemetry = entry.kind.relayed and not entry.kind.signers
        return self._pace.beat_s * (UNSIGNED_HOLD if telemetry else SIGNED_HOLD)

    def _add(self, pending: Pending, now_s: float) -> None:
        self._outbox.add(pending)
        if self._outbox.routine_bytes >= self._batch_bytes:
            self._outbox.hasten(Tier.ROUTINE, now_s + self._pace.wait_s(1, 10))

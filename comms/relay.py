"""Pushes news over a shared link, with as few relays as still reach everybody."""

import math
from collections.abc import Sequence

from tocsin.comms.budget import Tier
from tocsin.comms.frames import OVERHEAD_BYTES
from tocsin.comms.kinds import PLEA
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.neighbours import Neighbourhood
from tocsin.comms.outbox import Outbox, Pace, Pending, tier_of
from tocsin.comms.records import Slot
from tocsin.comms.trust import Trust
from tocsin.runtime.messages import NodeId

# In beats.
BRIDGE_WAIT = 5.0
TURN_JITTER = (0.02, 0.1)
REPEAT_WAIT = (5.0, 8.0)
STANDBY_WAIT = (12.0, 20.0)
SIGNED_HOLD = 25.0
UNSIGNED_HOLD = 70.0

TURNS_MAX = 12
SURELY_ALIVE_S = 180.0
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
        self.pleaded_until_s = -math.inf  # A listener that this node cannot hear depends on it.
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
            wait_s = self._pace.wait_s(0, BRIDGE_WAIT if bridged else 1)
        else:
            wait_s = self._hold_s(entry) * self._pace.random.random()
        # Where two nodes bridge the same links, the first to speak spares the other.
        audience = self._neighbourhood.audience() if bridged else None
        repeats = int(tier is Tier.FRESH)
        self._add(Pending(entry, tier, now_s + wait_s, audience, repeats=repeats), now_s)

    def relay(self, entry: Entry, sender: NodeId, now_s: float) -> None:
        """Pass on what was heard on this link, unless others will."""
        neighbourhood, tier = self._neighbourhood, tier_of(entry, False, now_s)
        origin = entry.record.origin
        audience = neighbourhood.missed_by(sender, neighbourhood.audience() - {origin})
        senders = frozenset((sender, origin))
        if entry.kind.signers and entry.sent_s < now_s - LATE_S:
            # Perhaps a repair: the origin's listeners may have missed it, and the rest have it.
            senders = frozenset((sender,))
            audience = frozenset(n for n in audience if self._may_lack(n, entry, now_s))
        else:
            audience = neighbourhood.missed_by(origin, audience)
        if (
            entry.kind is PLEA
            or now_s < self.pleaded_until_s
            or neighbourhood.guards_the_unheard(self._trust.roster)
        ):
            pending = Pending(entry, tier, now_s, None, senders)
        elif not audience:
            return
        else:
            pending = Pending(entry, tier, now_s, audience, senders)
            if self._others_will_do(pending, now_s - SURELY_ALIVE_S):
                return
            # Those others may have burnt, or halted.
            pending.standby = tier <= Tier.LATE and self._others_will_do(pending, -math.inf)
        pending.due_s += self._wait_s(pending, sender)
        self._add(pending, now_s)

    def overheard(self, slot: Slot, sender: NodeId, now_s: float) -> None:
        """Somebody else sent a record that this node holds too."""
        pending = self._outbox.waiting.get(slot)
        if pending is None or pending.audience is None:
            return
        pending.audience = self._neighbourhood.missed_by(sender, pending.audience)
        if pending.senders:
            pending.senders |= {sender}
        if pending.standby or not pending.audience or self._others_will_do(pending, -math.inf):
            self._outbox.remove(slot)
        elif pending.senders and pending.tier <= Tier.LATE:
            self._outbox.remove(slot)
            pending.due_s = now_s + self._wait_s(pending, sender)
            self._outbox.add(pending)

    def sent(self, packed: Sequence[Pending], now_s: float) -> None:
        """A new alert goes once more if a neighbour should pass it on, and none is heard to."""
        for pending in packed:
            if pending.repeats:
                audience = self._neighbourhood.audience()
            elif pending.tier is Tier.FRESH and pending.audience:
                audience = self._neighbourhood.gatekeepers(pending.audience)
            else:
                continue
            if audience:
                due_s = now_s + self._pace.wait_s(*REPEAT_WAIT)
                self._outbox.add(Pending(pending.entry, Tier.LATE, due_s, audience, standby=True))

    def _others_will_do(self, pending: Pending, heard_since_s: float) -> bool:
        """Nothing repairs an unsigned record, so for that only what was heard counts."""
        senders, audience = pending.senders, pending.audience
        if not (senders and audience and pending.entry.kind.signers):
            return False
        return self._neighbourhood.others_will_reach(senders, audience, heard_since_s)

    def _may_lack(self, node_id: NodeId, entry: Entry, now_s: float) -> bool:
        digest = self._neighbourhood.peers[node_id].digest
        missing = None if digest is None else self._ledger.missing_from(digest, now_s)
        return missing is None or entry in missing

    def _wait_s(self, pending: Pending, sender: NodeId) -> float:
        if pending.standby:
            return self._pace.wait_s(*STANDBY_WAIT)
        if pending.tier > Tier.LATE:
            return self._hold_s(pending.entry) * self._pace.random.uniform(0.75, 1.25)
        # A frame handed to the radio cannot be called back, so relays take turns of one frame.
        turn = self._neighbourhood.turn_after(sender)
        if turn is None:
            turn = self._pace.random.randrange(TURNS_MAX // 2)
        turn_s = self._pace.turn_s(pending.entry)
        return min(turn, TURNS_MAX) * turn_s + self._pace.wait_s(*TURN_JITTER)

    def _hold_s(self, entry: Entry) -> float:
        telemetry = entry.kind.relayed and not entry.kind.signers
        return self._pace.beat_s * (UNSIGNED_HOLD if telemetry else SIGNED_HOLD)

    def _add(self, pending: Pending, now_s: float) -> None:
        self._outbox.add(pending)
        if self._outbox.routine_bytes >= self._batch_bytes:
            self._outbox.hasten(Tier.ROUTINE, now_s + self._pace.wait_s(1, 10))

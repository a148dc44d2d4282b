"""Keeps a node that holds alerts from staying quiet, for listeners that it knows nothing of.

Those are the far side of a partition that heals, and nodes that hear it but cannot be heard.
"""

import math
from collections.abc import Sequence

from tocsin.comms.budget import Tier
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.links.base import LinkTraits
from tocsin.comms.neighbours import HELLO_INTERVAL_S, Neighbourhood
from tocsin.comms.outbox import Outbox, Pace, Pending
from tocsin.comms.records import Slot
from tocsin.runtime.messages import Priority

QUIET_MAX_S = 360.0
BEACON_BYTES = 28
BEACON_SHARE = 0.15  # Of the duty cycle, at most.
FIRST_ALERTS = 4
UNSAID_MAX = 32
SOON_SHARE = 0.3  # Of the longest quiet.
GRACE = 1.15
DAMAGED_SHARE = 0.25
ROLL_CALL_S = 3600.0


class Beacon:
    """It carries the digest, and alerts that this node was spared from relaying.

    It does that for the first few alerts, and for all once neighbours have fallen silent or such a
    listener has pleaded for it.
    """

    def __init__(
        self,
        outbox: Outbox,
        neighbourhood: Neighbourhood,
        ledger: Ledger,
        pace: Pace,
        traits: LinkTraits,
    ) -> None:
        self.due_s = math.inf
        self._outbox = outbox
        self._neighbourhood = neighbourhood
        self._ledger = ledger
        self._random = pace.random
        affordable_s = traits.airtime_s(BEACON_BYTES) / (BEACON_SHARE * traits.duty_cycle)
        self._quiet_s = max(QUIET_MAX_S, affordable_s)
        self._unsaid: dict[Slot, Entry] = {}
        self._first: set[Slot] = set()
        self._roll_call_s = -math.inf  # The first alert, after which every living neighbour speaks.

    def heard(self, alert: Entry, now_s: float) -> None:
        slot = alert.record.slot
        self._unsaid[slot] = alert
        if len(self._unsaid) > UNSAID_MAX:
            del self._unsaid[oldest := next(iter(self._unsaid))]
            self._first.discard(oldest)
        if self._ledger.alerts == 1:
            self._roll_call_s = now_s
            self._put_off(now_s)
        if self._ledger.alerts <= FIRST_ALERTS:
            self._first.add(slot)
        if self._first or self._owes_all(now_s):
            # Once the alert's own wave has passed.
            soon_s = now_s + SOON_SHARE * self._quiet_s * self._random.uniform(0.4, 1.0)
            self.due_s = min(self.due_s, soon_s)
        elif not self._neighbourhood.lost:
            self._put_off(now_s)  # While alerts keep coming, their relays carry digests to all.

    def heed_plea(self, now_s: float) -> None:
        """Say the latest alerts even if they were said before: that listener lacks some."""
        alerts = [e for e in self._ledger.live.values() if e.kind.priority is Priority.ALERT]
        self._unsaid = {alert.record.slot: alert for alert in alerts[-UNSAID_MAX:]}
        self._first = set(self._unsaid)
        self.due_s = min(self.due_s, now_s + SOON_SHARE * self._quiet_s * self._random.random())

    def load(self, now_s: float) -> None:
        """Queue the alerts that it should carry."""
        slots = self._unsaid if self._owes_all(now_s) else self._first
        for slot in sorted(slots):
            if alert := self._unsaid.pop(slot, None):
                self._outbox.add(Pending(alert, Tier.LATE, now_s))
        self._outbox.prune(now_s)
        self._first.clear()

    def sent(self, packed: Sequence[Pending], now_s: float) -> None:
        for pending in packed:
            self._unsaid.pop(pending.entry.record.slot, None)
            self._first.discard(pending.entry.record.slot)
        owes = self._first or (self._unsaid and self._owes_all(now_s))
        if not owes or not now_s < self.due_s < math.inf:
            self._put_off(now_s)

    def _owes_all(self, now_s: float) -> bool:
        silent_share, soon_s = self._neighbourhood.silent_share, SOON_SHARE * self._quiet_s
        if silent_share(now_s - GRACE * HELLO_INTERVAL_S) > DAMAGED_SHARE:
            return True
        # A hello is easily lost, but to miss a roll call is rare.
        called = self._roll_call_s + 2 * soon_s < now_s < self._roll_call_s + ROLL_CALL_S
        return called and silent_share(self._roll_call_s - soon_s) > 0

    def _put_off(self, now_s: float) -> None:
        self.due_s = now_s + self._quiet_s * self._random.uniform(0.7, 1.0)

"""What to say on a one-way link, such as LoRaWAN or a satellite."""

import math
from collections.abc import Callable

from tocsin.comms.budget import Tier
from tocsin.comms.frames import Frame
from tocsin.comms.kinds import PLEA, kind_of
from tocsin.comms.lane import Draft, Holdings, Lane, LaneState
from tocsin.comms.ledger import Entry
from tocsin.comms.links.base import LinkTraits, Way
from tocsin.comms.outbox import Pending, tier_of
from tocsin.runtime.messages import Beat, Priority

GATHER_S = 2.0  # Alerts come in bursts, and one frame takes several.
ROUTINE_HOLD_S = 300.0
REPEAT_S = 60.0  # Nothing says that an uplink was heard, so an alert goes twice.
RECHECK_S = 90.0


class Uplink(Lane):
    """It carries every alert that the node learns of, and in calm the node's own records."""

    def __init__(self, node: Holdings, traits: LinkTraits, state: LaneState, now_s: float) -> None:
        super().__init__(node, traits, state, now_s)
        # The mesh sets it for a satellite: whether this alert is worth a message now.
        self.is_called_for: Callable[[Entry, float], bool] = lambda entry, now_s: True
        self._satellite = traits.satellite_frames_per_day is not None
        for entry in self._spooled():
            self.offer(entry, True, now_s)

    def offer(self, entry: Entry, bridged: bool, now_s: float) -> None:
        if self.traits.way is Way.IN or entry.kind in (kind_of(Beat), PLEA):
            return
        if entry.kind.priority is Priority.ALERT:
            self._add_to_spool(entry)
            # Other nodes' alerts and renewals leave a share for this node's own news.
            tier = min(tier_of(entry, bridged, now_s), Tier.ROUTINE)
            repeats = int(not self._satellite and tier <= Tier.LATE)
            late = not self._satellite
            self.outbox.add(
                Pending(entry, tier, now_s + GATHER_S, repeats=repeats, even_expired=late)
            )
        elif not bridged:
            self.outbox.add(Pending(entry, tier_of(entry, False, now_s), now_s + ROUTINE_HOLD_S))

    def reconsider(self, now_s: float) -> None:
        """Urgency has changed: look at the alerts that were held back."""
        for pending in list(self.outbox.waiting.values()) if self._satellite else ():
            self._move(pending, min(pending.due_s, now_s + GATHER_S))

    def _dues_s(self) -> list[float]:
        return self.outbox.dues_s

    def _draft(self, lowest: Tier, now_s: float) -> Draft | None:
        for pending in list(self.outbox.waiting.values()) if self._satellite else ():
            if not self.is_called_for(pending.entry, now_s):
                self._move(pending, now_s + RECHECK_S, standby=True)
            elif pending.standby or pending.due_s > now_s:
                self._move(pending, min(pending.due_s, now_s))
        due = [tier for tier in Tier if self.outbox.dues_s[tier] <= now_s and tier <= lowest]
        return self._with_records(Frame(), due[0], lowest, now_s) if due else None

    def _sent(self, draft: Draft, now_s: float) -> None:
        for pending in draft.packed:
            if pending.repeats and pending.entry.expires_s < math.inf:
                self.outbox.add(Pending(pending.entry, Tier.LATE, now_s + REPEAT_S))

    def _move(self, pending: Pending, due_s: float, standby: bool = False) -> None:
        self.outbox.remove(pending.entry.record.slot)
        pending.due_s, pending.standby = due_s, standby
        self.outbox.add(pending)

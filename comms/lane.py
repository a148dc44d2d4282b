"""One link as the mesh sees it: its gossip, its airtime, and whether it can take a frame."""

import math
from collections.abc import Iterable
from random import Random

from tocsin.comms.airtime import AirtimeBudget
from tocsin.comms.frames import Frame, sealed_size
from tocsin.comms.gossip import Gossip
from tocsin.comms.ledger import Ledger
from tocsin.comms.links.base import SEND_TIMEOUT_S, LinkTraits
from tocsin.runtime.messages import NodeId, Priority


class Lane:
    def __init__(
        self,
        ledger: Ledger,
        traits: LinkTraits,
        spent: Iterable[tuple[float, float]],
        counters: dict[NodeId, int],
        random: Random,
        now_s: float,
    ) -> None:
        self.traits = traits
        self.gossip = Gossip(ledger, traits, random, now_s)
        self.budget = AirtimeBudget(traits.duty_cycle, spent)
        self.counters = counters  # The highest heard from each sender, against replays.
        self.up = False
        self.busy = False
        self._alerts_wait_s = self._others_wait_s = -math.inf

    @property
    def due_s(self) -> float:
        """When `next_frame` should be called."""
        if self.busy or not self.up:
            return math.inf
        due_s = self.gossip.due_s
        if due_s < self._others_wait_s:
            due_s = min(self._others_wait_s, self.gossip.alert_due_s())
        return max(due_s, self._alerts_wait_s)

    def next_frame(self, sender: NodeId, now_s: float) -> Frame | None:
        """A frame that is due and within the duty cycle. Its airtime counts as spent."""
        if now_s < self.due_s:
            return None
        draft = self.gossip.draft(Frame(sender, 0), now_s, now_s < self._others_wait_s)
        if draft is None:
            return None
        frame, priority = draft
        if airtime_s := self.traits.airtime_s(sealed_size(frame)):
            free_s = self.budget.free_at_s(airtime_s, priority, now_s)
            if free_s > now_s:
                self._others_wait_s = max(self._others_wait_s, free_s)
                if priority is Priority.ALERT:
                    self._alerts_wait_s = free_s
                return None
            # The radio may wait for a clear channel, so book the latest time that it could end.
            self.budget.spend(airtime_s, now_s + SEND_TIMEOUT_S + airtime_s)
        self.gossip.sent(frame, now_s)
        self.busy = True
        return frame

"""Tells neighbours that have just woken to stay up for an alert, which gossip then brings them."""

import math

from tocsin.agents.standard import StandardAgent
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import Beat, Hazard, Verdict

STAY_S = 180
ANSWER_S = (0.2, 3.0)  # Spread out, because several nodes may answer one beat.
AGAIN_S = (3.0, 8.0)
FRESH_S = 30.0


class Herald(StandardAgent):
    """Every node has one. On a node that halts it is the `Watch`."""

    def start(self) -> None:
        self.news_until_s = -math.inf
        self.stay_until_s = -math.inf
        self._answer = self.timer(self._answer_twice)
        self._again = self.timer(self.beat)

    @on
    def note_news(self, verdict: Verdict) -> None:
        if verdict.hazard is not Hazard.SMOKE and verdict.level.raised:
            # Past the next meeting, by when every neighbour has been awake once.
            self.news_until_s = self.now_s + self.settings.config.power.meet_s + STAY_S

    @on
    def hear_beat(self, heard: Heard[Beat]) -> None:
        if heard.origin == self.settings.keys.id or self.now_s - heard.sent_s > FRESH_S:
            return
        beat = heard.message
        self.meet(beat, heard.sent_s)
        was_staying = self.now_s < max(self.stay_until_s, self.news_until_s)
        if beat.stay_s:
            self.stay_until_s = max(self.stay_until_s, heard.sent_s + min(beat.stay_s, STAY_S))
        # Passed on once, so that it crosses the mesh within one meeting; or told to a late riser.
        if was_staying != bool(beat.stay_s):
            self.answer()

    def meet(self, beat: Beat, sent_s: float) -> None:
        """A neighbour is awake."""

    def answer(self) -> None:
        if self._answer.due_s is None:
            self._answer.set(self.now_s + self.node.platform.random.uniform(*ANSWER_S))

    def _answer_twice(self) -> None:
        """One lost frame would hold the alert up until the next meeting."""
        self.beat()
        self._again.set(self.now_s + self.node.platform.random.uniform(*AGAIN_S))

    def beat(self, clock_s: float = 0.0, in_step: bool = False) -> None:
        stay_s = STAY_S if self.now_s < self.news_until_s else self.stay_until_s - self.now_s
        self.share(Beat(round(clock_s), in_step, int(max(stay_s, 0))))

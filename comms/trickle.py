"""The Trickle timer of RFC 6206: talk soon after a disagreement, and ever less while all agree."""

from random import Random

REDUNDANCY = 1


class Trickle:
    def __init__(self, shortest_s: float, longest_s: float, random: Random, now_s: float) -> None:
        self._shortest_s = shortest_s
        self._longest_s = longest_s
        self._random = random
        self._begin(now_s, longest_s)

    def agree(self) -> None:
        self._agreements += 1

    def disagree(self, now_s: float) -> None:
        if self._interval_s > self._shortest_s:
            self._begin(now_s, self._shortest_s)
        self._agreements = 0

    def settle(self, now_s: float) -> None:
        """The disagreement is known to be over. LoRa cannot pay for slowing down step by step."""
        if self._interval_s < self._longest_s:
            self._begin(now_s, self._longest_s)

    def fire(self, now_s: float) -> bool:
        """Call at `due_s`. Says whether to speak, and moves on to an interval twice as long."""
        speak = self._agreements < REDUNDANCY
        self._begin(max(self._ends_s, now_s), min(2 * self._interval_s, self._longest_s))
        return speak

    def _begin(self, start_s: float, interval_s: float) -> None:
        self._interval_s = interval_s
        self._ends_s = start_s + interval_s
        self._agreements = 0
        self.due_s = start_s + interval_s * self._random.uniform(0.5, 1.0)

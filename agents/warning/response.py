"""How one language group leaves, learnt from counts of its cars and nothing else. No I/O."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from tocsin.models.encoder import Embed, Floats
from tocsin.models.patterns.events import Events
from tocsin.models.patterns.miner import mine
from tocsin.models.patterns.ranking import Pattern, rank
from tocsin.models.windows import HISTORY, patterns, sketch

AHEAD_MIN = 5
ANALOGUES = 5
RUNS_KEPT = 8
STRIDE_SHARE = 0.2  # Of those still at home, so that a late reminder is judged like an early one.
ANSWER_S = 900.0
PROGRESS = "more leave"


class Run(msgspec.Struct):
    """One evacuation or drill."""

    cars: list[float] = []  # By minute.
    events: list[tuple[float, str]] = []  # Seconds since the order, and a channel or `PROGRESS`.


class Response:
    """For one run, in the light of the `past` ones."""

    def __init__(self, households: int, past: Sequence[Run], embed: Embed) -> None:
        self.runs = [*past[1 - RUNS_KEPT :], Run()]
        self._run, self._households, self._embed = self.runs[-1], households, embed
        self._at_home = self._at_last_stride = float(households)
        moments = [
            (run.cars[:minute], np.mean(run.cars[minute : minute + AHEAD_MIN]))
            for run in self.runs[:-1]
            for minute in range(len(run.cars) - AHEAD_MIN)
        ]
        self._followed = np.array([cars for _, cars in moments])
        self._bank = self._encode([before for before, _ in moments] or [[]])

    @property
    def elapsed_s(self) -> float:
        return 60.0 * len(self._run.cars)

    @property
    def share_left(self) -> float:
        return 1 - self._at_home / self._households

    def count_minute(self, cars: float) -> None:
        self._run.cars.append(cars)
        self._at_home = max(self._at_home - cars, 0.0)
        if cars and self._at_home <= (1 - STRIDE_SHARE) * self._at_last_stride:
            self._at_last_stride = self._at_home
            self._run.events.append((self.elapsed_s, PROGRESS))

    def note_reminder(self, channel: str) -> None:
        # A second later, or the minute just counted would seem to answer it.
        self._run.events.append((self.elapsed_s + 1, channel))

    def expected_cars_per_h(self) -> float:
        """What followed the most similar moments of past runs; with none, the present rate."""
        if not len(self._followed):
            return 60 * sum(self._run.cars[-AHEAD_MIN:]) / AHEAD_MIN
        apart = np.linalg.norm(self._bank - self._encode([self._run.cars]), axis=1)
        return 60 * float(self._followed[np.argsort(apart)[:ANALOGUES]].mean())

    def answers(self) -> dict[str, Pattern]:
        """By channel: how often, and how soon, more people left after it."""
        events = Events.of_stream(
            (86_400 * day + time_s, name)
            for day, run in enumerate(self.runs)
            for time_s, name in run.events
        )
        if not len(events.items):
            return {}
        found = rank(events, mine(events, 1, ANSWER_S, max_length=2), ANSWER_S)
        return {p.items[0]: p for p in found if p.items[1:] == (PROGRESS,) != p.items[:1]}

    def channels_due(self, channels: Sequence[str]) -> list[str]:
        """The best first. None while the last reminder may still be having its effect."""
        answers = self.answers()
        for time_s, channel in [e for e in self._run.events if e[1] != PROGRESS][-1:]:
            if channel in answers and self.elapsed_s < time_s + answers[channel].duration_mean:
                return []
        tried = [name for run in self.runs for _, name in run.events]

        def wait_s(channel: str) -> float:
            """The mean wait for an answer, less a benefit of the doubt that shrinks with use."""
            tries, answer = tried.count(channel), answers.get(channel)
            saved_s = answer.support * (ANSWER_S - answer.duration_mean) if answer else 0.0
            return -(saved_s / tries + ANSWER_S / 2 / math.sqrt(tries)) if tries else -math.inf

        return sorted(channels, key=wait_s)

    def _encode(self, counts: Sequence[Sequence[float]]) -> Floats:
        histories = np.zeros((len(counts), HISTORY), np.float32)
        for history, cars in zip(histories, counts, strict=True):
            history[HISTORY - min(len(cars), HISTORY) :] = cars[-HISTORY:]
        return patterns(sketch(histories), self._embed)

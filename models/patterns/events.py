"""What is mined: events in order, in one long stream or in many separate sequences."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Events:
    names: Sequence[str]
    items: NDArray[np.int32]  # For each event, its place in `names`.
    times: NDArray[np.float64]  # Rising within each sequence.
    sequences: NDArray[np.int32] | None  # Rising from 0. None for one stream.
    timed: bool  # Whether the times are seconds, or else steps.

    @classmethod
    def of_sequences(cls, sequences: Sequence[Sequence[str]]) -> Self:
        """One item a step. A pattern's support is the number of sequences that contain it."""
        names, items = _numbered(chain.from_iterable(sequences))
        owners = np.repeat(np.arange(len(sequences), dtype=np.int32), list(map(len, sequences)))
        return cls(names, items, np.arange(len(items), dtype=float), owners, timed=False)

    @classmethod
    def of_stream(cls, events: Iterable[tuple[float, str]]) -> Self:
        """Seconds and names. Support is the number of first events from which a pattern follows."""
        ordered = sorted(set(events))
        names, items = _numbered([name for _, name in ordered])
        return cls(
            names, items, np.array([time_s for time_s, _ in ordered], float), None, timed=True
        )

    @classmethod
    def of_cases(cls, events: Iterable[tuple[str, float, str]]) -> Self:
        """Case, seconds and name. Each case is a sequence, in the order that they began."""
        cases: dict[str, list[tuple[float, str]]] = {}
        for case, time_s, name in sorted(set(events), key=lambda event: event[1:]):
            cases.setdefault(case, []).append((time_s, name))
        plain = cls.of_sequences([[name for _, name in case] for case in cases.values()])
        times_s = np.array([time_s for case in cases.values() for time_s, _ in case], float)
        return cls(plain.names, plain.items, times_s, plain.sequences, timed=True)

    def in_steps(self) -> Self:
        """The same order, with gaps and durations counted in events."""
        return replace(self, times=np.arange(len(self.items), dtype=float), timed=False)


def _numbered(words: Iterable[str]) -> tuple[list[str], NDArray[np.int32]]:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    items = np.fromiter(map(numbers.__getitem__, words), np.int32)
    return list(numbers), items

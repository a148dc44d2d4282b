"""Who learns of the danger when, and when they leave. Every figure here is an assumption."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.settings import Fraction, NonNegative, Positive, Problem, Section

STEP_S = 30.0
REPEAT_S = 900.0
HORIZON_S = 4 * 3600.0


class Group(Section, frozen=True):
    name: str
    share: Positive
    language: str = "en-US"
    reached: Fraction = 0.7  # By each official warning.
    english: Fraction = 1.0  # The share that acts on one in English, if that is not their language.
    slowness: Positive = 1.0  # A factor on the departure curve.


GROUPS = (
    Group("residents", 0.68),
    Group("older people", 0.15, reached=0.5, slowness=1.3),
    Group("farm workers", 0.12, "es-US", reached=0.6, english=0.1),
    Group("tourists", 0.05, "zh-Hans", reached=0.6, english=0.2, slowness=0.8),
)


class PeopleSettings(Section, frozen=True):
    roads: Path
    origins: Path
    exits: Path
    departures: Path | None = None  # Otherwise all leave within 30 minutes of their warning.
    curve: str | None = None
    planners: tuple[str, ...] = ()  # Nodes by name; otherwise the first, the middle and the last.
    groups: tuple[Group, ...] = GROUPS
    translated: bool = True  # Whether warnings go out in every language that has templates.
    word_of_mouth_min: Positive = 15.0  # To hear it from one's own kind, once they all know.
    language_gap_min: NonNegative = 60.0  # What it takes longer to hear it across a language.

    def problems(self) -> Iterator[Problem]:
        if not self.groups:
            yield Problem("groups", "is empty", "list a group, or leave the key out")


def warned_s(
    settings: PeopleSettings,
    group_of: NDArray[np.intp],
    languages: Collection[str],
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """For each household, from the first warning. The same draws serve any `languages`."""
    groups: Sequence[Group] = settings.groups
    hears = np.array([g.reached * (1.0 if g.language in languages else g.english) for g in groups])
    same = np.array([[a.language == b.language for b in groups] for a in groups])
    talks = same * np.bincount(group_of, minlength=len(groups))
    within = (
        talks / np.maximum(talks.sum(axis=1, keepdims=True), 1) / (60 * settings.word_of_mouth_min)
    )
    others = ~same * np.bincount(group_of, minlength=len(groups)) / len(group_of)
    rates = within + others / (60 * (settings.word_of_mouth_min + settings.language_gap_min))
    sizes = np.maximum(np.bincount(group_of, minlength=len(groups)), 1)

    warned = np.full(len(group_of), np.inf)
    for now_s in np.arange(0, HORIZON_S, STEP_S):
        knowing = np.bincount(group_of, warned < now_s, len(groups)) / sizes
        chance = STEP_S * rates @ knowing + hears * (now_s % REPEAT_S == 0)
        told = random.random(len(group_of)) < chance[group_of]
        warned[told] = np.minimum(warned[told], now_s)
    return warned

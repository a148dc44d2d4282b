"""Who learns of the danger when, and when they leave. Every figure here is an assumption."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, field
from numpy.typing import NDArray

from tocsin.runtime.settings import Fraction, NonNegative, Positive, Problem, Section
from tocsin.sim.coordinators import Coordinators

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
    channels: dict[str, Fraction] = field(default_factory=dict)  # Reached by each reminder.


GROUPS = (
    Group("residents", 0.68, "en-US", 0.7, 1.0, 1.0, {"radio": 0.2, "loudspeaker": 0.4}),
    Group("older people", 0.15, "en-US", 0.5, 1.0, 1.3, {"radio": 0.45, "loudspeaker": 0.3}),
    Group("farm workers", 0.12, "es-US", 0.6, 0.1, 1.0, {"radio": 0.4, "loudspeaker": 0.15}),
    Group("tourists", 0.05, "zh-Hans", 0.6, 0.2, 0.8, {"radio": 0.05, "loudspeaker": 0.45}),
)


class PeopleSettings(Section, frozen=True):
    roads: Path | None = None  # With none of these three, the generated town gets streets.
    origins: Path | None = None
    exits: Path | None = None
    departures: Path | None = None  # Otherwise all leave within 30 minutes of their warning.
    curve: str | None = None
    planners: tuple[str, ...] = ()  # Nodes by name; otherwise the first, the middle and the last.
    groups: tuple[Group, ...] = GROUPS
    translated: bool = True  # Whether warnings go out in every language that has templates.
    coordinated: bool = True  # Whether coordinators remind each language group.
    drills: Annotated[int, Meta(ge=0, le=100)] = 2  # Earlier ones, that they have learnt from.
    word_of_mouth_min: Positive = 15.0  # To hear it from one's own kind, once they all know.
    language_gap_min: NonNegative = 60.0  # What it takes longer to hear it across a language.

    def problems(self) -> Iterator[Problem]:
        for key in ("roads", "origins", "exits"):
            if not getattr(self, key) and (self.roads or self.origins or self.exits):
                yield Problem(key, "is missing", "give roads, origins and exits together")
        if not self.groups:
            yield Problem("groups", "is empty", "list a group, or leave the key out")


def warned_s(
    settings: PeopleSettings,
    group_of: NDArray[np.intp],
    languages: Collection[str],
    delay_s: NDArray[np.float64],
    random: np.random.Generator,
    coordinators: Coordinators | None = None,
) -> NDArray[np.float64]:
    """For each household, from the first warning. The same draws serve any `languages`."""
    groups: Sequence[Group] = settings.groups
    understands = np.array([1.0 if g.language in languages else g.english for g in groups])
    official = np.array([group.reached for group in groups])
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
        given = coordinators.remind(now_s, warned + delay_s) if coordinators else {}
        reminded = np.array([g.channels.get(given.get(g.language, ""), 0.0) for g in groups])
        reached = 1 - (1 - reminded) * (1 - official * (now_s % REPEAT_S == 0))
        chance = STEP_S * rates @ knowing + understands * reached
        told = random.random(len(group_of)) < chance[group_of]
        warned[told] = np.minimum(warned[told], now_s)
    return warned

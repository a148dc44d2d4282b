"""What is to be said to people, and how often. No I/O.

Nothing is queued: what should be said follows from how things stand, less what has been said. So a
page that could not go out is never delivered after somebody has answered it.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from tocsin.runtime.messages import Episode, Hazard, Level, Verdict
from tocsin.runtime.settings import Positive, Section

type Audience = Literal["volunteers", "public"]
type Event = Literal["page", "acknowledged", "dismissed", "hazard", "warning", "reminder"]

PUBLIC_TIMES = 3  # Nothing says who received a broadcast.
PUBLIC_EVERY_S = 600.0
REMEMBERED_S = 2 * 86_400.0
NAME_MAX = 30
EXERCISE = "EXERCISE."
FADED = {  # What a confirmed hazard becomes as its witnesses fall silent.
    Level.SUSPECTED: "CONFIRMED, then fewer reports",
    Level.STALE: "CONFIRMED, then no more reports",
}


class PagingSettings(Section, frozen=True, kw_only=True):
    hazards: tuple[Hazard, ...] = (Hazard.WILDFIRE, Hazard.SURGE)  # Smoke may last for weeks.
    suspected: bool = False  # Whether one witness is enough to wake a volunteer.
    every_s: Positive = 120.0

    def pages(self, verdict: Verdict) -> bool:
        wanted = verdict.notifies or (self.suspected and verdict.level is Level.SUSPECTED)
        return wanted and verdict.hazard in self.hazards

    def owes(self, verdict: Verdict, unanswered: frozenset[Episode]) -> bool:
        return verdict.hazard in self.hazards and not unanswered.isdisjoint(verdict.episodes)


class Cry(msgspec.Struct, frozen=True):
    event: Event
    audience: Audience
    # An alarm has one for each report, so that it stays the same alarm as witnesses come and go.
    keys: tuple[str, ...]
    # The first is said. Another node that says any of them has said this.
    headlines: tuple[str, ...]
    detail: str = ""
    times: float = 1
    every_s: float = PUBLIC_EVERY_S
    exercise: bool = False
    verdict: Verdict | None = None
    drill: int | None = None


class Said(NamedTuple):
    times: int
    at_s: float
    here: bool  # By this node.


class Memory(msgspec.Struct):
    """It survives a reboot, so that a node which halts does not start over."""

    said: dict[str, Said] = {}
    warnings: dict[str, tuple[float, list[Cry]]] = {}  # By thread, with when they lapse.
    unanswered: frozenset[Episode] = frozenset()

    def last(self, keys: Iterable[str]) -> Said | None:
        return max((self.said[key] for key in keys if key in self.said), default=None)

    def due_s(self, cry: Cry) -> float:
        if (last := self.last(cry.keys)) is None:
            return -math.inf
        return last.at_s + cry.every_s if last.times < cry.times else math.inf

    def note(self, cry: Cry, now_s: float, here: bool) -> None:
        last = self.last(cry.keys)
        again = last and now_s - last.at_s < cry.every_s / 2  # Two nodes spoke at once.
        times = last.times + (not again) if last else 1
        self.said = {key: s for key, s in self.said.items() if now_s - s.at_s < REMEMBERED_S}
        self.said.update(dict.fromkeys(cry.keys, Said(times, now_s, here)))

    def keep_only(self, verdicts: Iterable[Verdict], now_s: float) -> None:
        """A node numbers its episodes afresh once they are forgotten, so forget them here too."""
        held = {f"{origin}/{key}" for verdict in verdicts for origin, key in verdict.episodes}
        self.said = {
            key: said
            for key, said in self.said.items()
            if "@" not in key or key.partition("@")[2] in held or now_s - said.at_s < 3600
        }


def unanswered(verdicts: Iterable[Verdict], before: frozenset[Episode]) -> frozenset[Episode]:
    """The reports of alarms that nobody has taken. A witness that burns answers nothing."""
    return frozenset(
        episode
        for verdict in verdicts
        if not verdict.answered_by
        if verdict.level is Level.CONFIRMED
        or (verdict.level in FADED and not before.isdisjoint(verdict.episodes))
        for episode in verdict.episodes
    )


def keys_of(topic: str, verdict: Verdict) -> tuple[str, ...]:
    return tuple(f"{topic}@{origin}/{key}" for origin, key in verdict.episodes)


def of_verdict(
    verdict: Verdict, settings: PagingSettings, memory: Memory, exercise: bool
) -> Iterator[Cry]:
    pages, owed = settings.pages(verdict), settings.owes(verdict, memory.unanswered)
    # An alarm that has faded is still that alarm.
    level = Level.CONFIRMED if verdict.level in FADED and (owed or not pages) else verdict.level

    def keys(event: Event, audience: Audience) -> tuple[str, ...]:
        return keys_of(f"{audience} {event} {level} {verdict.dismissed}", verdict)

    def was_said(event: Event) -> bool:
        return memory.last(keys(event, "volunteers")) is not None

    def cry(event: Event, audience: Audience, state: str, detail: str, times: float = 1) -> Cry:
        lead = f"{EXERCISE} " * exercise + str(verdict.hazard).capitalize()
        names = (" ".join(witness.name.split())[:NAME_MAX] for witness in verdict.seen_by)
        return Cry(
            event,
            audience,
            keys(event, audience),
            tuple(f"{lead} near {name}: {state}." for name in names),
            detail,
            times,
            settings.every_s if event == "page" else PUBLIC_EVERY_S,
            exercise,
            verdict,
        )

    where, count = f"{verdict.place.lat:.4f},{verdict.place.lon:.4f}", len(verdict.witnesses)
    seen = f"{count} witness{'es' * (count > 1)} around {where}."
    if verdict.answered_by and (pages or (verdict.level in FADED and was_said("page"))):
        yield cry("acknowledged", "volunteers", "acknowledged", f"{verdict.answered_by} has it.")
    elif not verdict.answered_by and (pages or owed):
        state = FADED.get(verdict.level) if owed else None
        yield cry("page", "volunteers", state or verdict.level.upper(), seen, math.inf)
    if verdict.level is Level.CONFIRMED and verdict.hazard in settings.hazards:
        detail = f"{seen} From sensors; not an official order."
        yield cry("hazard", "public", "CONFIRMED", detail, PUBLIC_TIMES)
    if verdict.level in (Level.DISMISSED, Level.PLANNED):
        state = "dismissed" if verdict.level is Level.DISMISSED else "a planned burn"
        episodes = {f"{origin}/{key}" for origin, key in verdict.episodes}
        told = {key.split()[0] for key in memory.said if key.partition("@")[2] in episodes}
        audiences: tuple[Audience, ...] = ("volunteers", "public")
        for audience in audiences:
            if audience in told:
                yield cry("dismissed", audience, state, f"So says {verdict.answered_by}.")


def of_drill(
    number: int, public: bool, answered_by: str, settings: PagingSettings
) -> Iterator[Cry]:
    def cry(event: Event, audience: Audience, state: str, detail: str, times: float = 1) -> Cry:
        keys, headline = (f"drill {number} {event}",), f"{EXERCISE} Tocsin drill {number}: {state}."
        return Cry(
            event, audience, keys, (headline,), detail, times, settings.every_s, True, None, number
        )

    if answered_by:
        yield cry("acknowledged", "volunteers", "acknowledged", f"{answered_by} has it.")
    else:
        yield cry("page", "volunteers", "a test page", "There is no emergency.", math.inf)
    if public:
        yield cry("hazard", "public", "a test of this channel", "There is no emergency.")

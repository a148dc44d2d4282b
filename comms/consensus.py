"""Consensus by corroboration: no leader, no quorum, and no veto from silence or clean air.

A verdict is a pure function of the records held, so nodes that hold the same ones agree, and
partitions decide alone and merge when they meet.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import msgspec

from tocsin.comms.answers import Answers, Sighting
from tocsin.comms.answers import place_of as place_of
from tocsin.comms.keys import Role
from tocsin.runtime.messages import Hazard, Heard, Level, Shared, Verdict, corroborated
from tocsin.runtime.messages.hazards import Witness
from tocsin.runtime.settings import Positive, Section


class ConsensusSettings(Section, frozen=True):
    witnesses: Annotated[int, msgspec.Meta(ge=2)] = 2
    # Reports this close together, directly or through others, speak of one hazard.
    wildfire_radius_m: Positive = 1500.0
    smoke_radius_m: Positive = 20_000.0
    surge_radius_m: Positive = 200_000.0

    def radius_m(self, hazard: Hazard) -> float:
        return float(getattr(self, f"{hazard}_radius_m"))


def judge(
    sightings: Iterable[Sighting],
    now_s: float,
    settings: ConsensusSettings,
    answers: Sequence[Heard[Shared]] = (),
) -> tuple[Verdict, ...]:
    """`answers` are dismissals, planned burns and acknowledgements."""
    answered = Answers(answers, now_s)
    # One of unknown age is not passed on, so it must not hush here what others are alarmed by.
    dated = [answer for answer in answers if answer.sent_s > -math.inf]
    current = answered if len(dated) == len(answers) else Answers(dated, now_s)
    ordered = sorted(sightings, key=lambda sighting: (sighting.origin, sighting.key))
    verdicts = []
    for hazard in Hazard:
        radius_m = settings.radius_m(hazard)
        relevant = [s for s in ordered if s.message.hazard is hazard]
        live = [s for s in relevant if now_s < s.expires_s]
        for cluster in _clusters(live, radius_m):
            verdicts.append(_verdict(cluster, _level(cluster, settings.witnesses), current))
        # Expired reports show only where no live one has taken over.
        expired = [s for s in relevant if s.expires_s <= now_s]
        for cluster in _clusters(expired, radius_m):
            if not any(_near(old, new, radius_m) for old in cluster for new in live):
                verdicts.append(_verdict(cluster, Level.STALE, answered))
    return tuple(verdicts)


def _near(one: Sighting, other: Sighting, radius_m: float) -> bool:
    return place_of(one).distance_m(place_of(other)) <= radius_m


def _clusters(sightings: list[Sighting], radius_m: float) -> Iterator[list[Sighting]]:
    while sightings:
        cluster, sightings = sightings[:1], sightings[1:]
        for member in cluster:  # It grows as it is walked.
            outside: list[Sighting] = []
            for other in sightings:
                (cluster if _near(member, other, radius_m) else outside).append(other)
            sightings = outside
        yield cluster


def _level(cluster: list[Sighting], witnesses_needed: int) -> Level:
    witnesses = len({sighting.origin for sighting in cluster})
    checked = any(sighting.role != Role.NODE for sighting in cluster)
    reports = (sighting.message for sighting in cluster)
    enough = corroborated(reports, witnesses, 2 if checked else witnesses_needed)
    return Level.CONFIRMED if enough else Level.SUSPECTED


def _verdict(cluster: list[Sighting], level: Level, answers: Answers) -> Verdict:
    witnesses = {sighting.origin: sighting for sighting in cluster}
    anchor = place_of(cluster[0])
    offsets = [anchor.offset_to(place_of(sighting)) for sighting in witnesses.values()]
    centre = anchor.moved(*(sum(axis) / len(offsets) for axis in zip(*offsets, strict=True)))
    surest = sorted(witnesses.values(), key=lambda sighting: bool(sighting.message.doubt))
    reasons = [f"{s.name}: {s.message.reason}" for s in surest[:2]]
    if len(witnesses) > 2:
        reasons.append(f"And {len(witnesses) - 2} more")
    episodes = tuple(sorted((sighting.origin, sighting.key) for sighting in cluster))
    dismissed = answers.last_dismissal(cluster)
    level, by = _set_aside(cluster, answers) or (
        level,
        answers.acknowledger(episodes, level, dismissed),
    )
    hazard, reason = cluster[0].message.hazard, ". ".join(reasons)
    ids = tuple(sorted(witnesses))
    seen_by = tuple(Witness(witnesses[n].name, place_of(witnesses[n])) for n in ids)
    return Verdict(hazard, level, ids, centre, reason, episodes, by, dismissed, seen_by)


def _set_aside(cluster: list[Sighting], answers: Answers) -> tuple[Level, str] | None:
    """All or nothing: one report that nobody answers for gives the others their weight back."""
    outcome = None
    for sighting in cluster:
        if name := answers.dismisser(sighting):
            outcome = Level.DISMISSED, name
        elif name := answers.burner(sighting):
            outcome = outcome or (Level.PLANNED, name)
        else:
            return None
    return outcome

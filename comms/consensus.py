"""Consensus by corroboration: no leader, no quorum, and no veto from silence or clean air.

A verdict is a pure function of the reports held, so nodes that hold the same ones agree, and
partitions decide alone and merge when they meet.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated

import msgspec

from tocsin.comms.keys import Role
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Level, Report, Verdict, corroborated
from tocsin.runtime.settings import Positive, Section

Sighting = Heard[Report]


class ConsensusSettings(Section, frozen=True):
    witnesses: Annotated[int, msgspec.Meta(ge=2)] = 2
    # Reports this close together, directly or through others, speak of one hazard.
    wildfire_radius_m: Positive = 1500.0
    smoke_radius_m: Positive = 20_000.0
    surge_radius_m: Positive = 200_000.0

    def radius_m(self, hazard: Hazard) -> float:
        return float(getattr(self, f"{hazard}_radius_m"))


def place_of(sighting: Sighting) -> Place:
    """A fixed node stands where the roster says, whatever its report claims."""
    stated = sighting.message.place
    return stated if stated and sighting.role != Role.NODE else sighting.place


def judge(
    sightings: Iterable[Sighting], now_s: float, settings: ConsensusSettings
) -> tuple[Verdict, ...]:
    ordered = sorted(sightings, key=lambda sighting: (sighting.origin, sighting.key))
    verdicts = []
    for hazard in Hazard:
        radius_m = settings.radius_m(hazard)
        relevant = [s for s in ordered if s.message.hazard is hazard]
        live = [s for s in relevant if now_s < s.expires_s]
        for cluster in _clusters(live, radius_m):
            verdicts.append(_verdict(cluster, _level(cluster, settings.witnesses)))
        # Expired reports show only where no live one has taken over.
        expired = [s for s in relevant if s.expires_s <= now_s]
        for cluster in _clusters(expired, radius_m):
            if not any(_near(old, new, radius_m) for old in cluster for new in live):
                verdicts.append(_verdict(cluster, Level.STALE))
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


def _verdict(cluster: list[Sighting], level: Level) -> Verdict:
    witnesses = {sighting.origin: sighting for sighting in cluster}
    anchor = place_of(cluster[0])
    offsets = [anchor.offset_to(place_of(sighting)) for sighting in witnesses.values()]
    centre = anchor.moved(*(sum(axis) / len(offsets) for axis in zip(*offsets, strict=True)))
    surest = sorted(witnesses.values(), key=lambda sighting: bool(sighting.message.doubt))
    reasons = [f"{s.name}: {s.message.reason}" for s in surest[:2]]
    if len(witnesses) > 2:
        reasons.append(f"{len(witnesses) - 2} more")
    hazard = cluster[0].message.hazard
    return Verdict(hazard, level, tuple(sorted(witnesses)), centre, ". ".join(reasons))

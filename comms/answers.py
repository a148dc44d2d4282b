"""Which reports people have answered for, and the answers that an operator signs. No I/O."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from tocsin.comms.held import standing_orders
from tocsin.comms.roster import Role
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Episode, Hazard, Heard, Level, Report, Shared, Verdict
from tocsin.runtime.messages.answers import (
    Acknowledgement,
    Cover,
    Dismissal,
    PlannedBurn,
    burn_window_s,
)
from tocsin.runtime.messages.base import SHARED_MAX_BYTES, clipped

type Sighting = Heard[Report]
type Command = tuple[Shared, int]  # With its key on the mesh.

ACKNOWLEDGED_EPISODES_MAX = 6
BY_MAX_BYTES = 32


def place_of(sighting: Sighting) -> Place:
    """A fixed node stands where the roster says, whatever its report claims."""
    stated = sighting.message.place
    return stated if stated and sighting.role != Role.NODE else sighting.place


class Answers:
    """The answers that a node holds, at one moment."""

    def __init__(self, answers: Iterable[Heard[Shared]], now_s: float) -> None:
        self._now_s = now_s
        self._covers = defaultdict[tuple[Hazard, Episode], list[tuple[Cover, Heard[Shared]]]](list)
        self._acknowledged = defaultdict[Episode, list[tuple[Acknowledgement, str]]](list)
        burns: list[Heard[Any]] = []
        for heard in sorted(answers, key=lambda heard: (heard.origin, heard.version)):
            answer, by_operator = heard.message, heard.role == Role.OPERATOR
            if isinstance(answer, Acknowledgement):
                for episode in answer.episodes:
                    self._acknowledged[episode].append(
                        (answer, acknowledger(answer.by, heard.name))
                    )
            elif isinstance(answer, Dismissal) and by_operator:
                for cover in answer.covers:
                    self._covers[answer.hazard, (cover.origin, cover.episode)].append(
                        (cover, heard)
                    )
            elif isinstance(answer, PlannedBurn):
                burns.append(heard)
        self._burns: list[Heard[PlannedBurn]] = standing_orders(burns)

    def dismisser(self, sighting: Sighting) -> str | None:
        """Who dismissed this report, or the one that it renews with nothing worse to say."""
        for cover, dismissal in self._covers_of(sighting):
            renews = (
                sighting.role == Role.NODE  # A drone's next report may be of another place.
                and (self._now_s < dismissal.expires_s or sighting.expires_s <= self._now_s)
                and not cover.is_outgrown_by(sighting.message)
            )
            if sighting.version <= cover.version or renews:
                return dismissal.name
        return None

    def last_dismissal(self, cluster: Sequence[Sighting]) -> int:
        """A burn counts as one, so that an earlier acknowledgement cannot hush its escape."""
        versions = [heard.version for sighting in cluster for _, heard in self._covers_of(sighting)]
        for burn in self._burns if cluster[0].message.hazard is Hazard.WILDFIRE else ():
            circle, live = burn.message, self._now_s < burn.expires_s
            nearest_m = min(circle.place.distance_m(place_of(s)) for s in cluster)
            if live and nearest_m <= circle.radius_m:
                versions.append(burn.version)
        return max(versions, default=0)

    def burner(self, sighting: Sighting) -> str | None:
        """Who declared the burn that explains this report. Flames at a node are never planned."""
        report = sighting.message
        if (
            report.hazard is not Hazard.WILDFIRE
            or report.planned is False
            or sighting.role == Role.OPERATOR
            or (sighting.role == Role.NODE and report.feels_heat)
        ):
            return None
        for burn in self._burns:
            start_s, end_s = burn_window_s(burn)
            burning = start_s <= self._now_s < min(end_s, sighting.expires_s)
            if (report.planned or burning) and burn.message.includes(place_of(sighting)):
                return burn.name
        return None

    def acknowledger(self, episodes: Iterable[Episode], level: Level, dismissed: int) -> str:
        """Whoever took a suspicion in hand has not thereby heard of its confirmation."""
        for episode in episodes:
            for answer, name in self._acknowledged.get(episode, ()):
                heard_worst = level is not Level.CONFIRMED or answer.level is Level.CONFIRMED
                if heard_worst and answer.dismissed >= dismissed:
                    return name
        return ""

    def _covers_of(self, sighting: Sighting) -> Sequence[tuple[Cover, Heard[Shared]]]:
        return self._covers.get((sighting.message.hazard, (sighting.origin, sighting.key)), ())


def acknowledger(by: str, signer: str) -> str:
    return f"{by} via {signer}" if by else signer


def acknowledge(verdict: Verdict, by: str = "") -> Command:
    episodes = verdict.episodes[:ACKNOWLEDGED_EPISODES_MAX]
    by = clipped(by, BY_MAX_BYTES)
    return Acknowledgement(verdict.level, episodes, verdict.dismissed, by), _key(episodes)


def confirm(sighting: Sighting) -> Command:
    """The operator's own report, beside this one. It lives for an hour, like any other."""
    report = Report(sighting.message.hazard, place=place_of(sighting))
    return report, _key([(sighting.origin, sighting.key)])


def dismiss(sightings: Sequence[Sighting]) -> Iterator[Command]:
    """Of one hazard's reports. A radio frame names about seven."""
    hazard, covers = sightings[0].message.hazard, [Cover.of(sighting) for sighting in sightings]
    while covers:
        count = min(len(covers), SHARED_MAX_BYTES // 6)
        while _size(dismissal := Dismissal(hazard, tuple(covers[:count]))) > SHARED_MAX_BYTES:
            count -= 1
        yield dismissal, _key([(cover.origin, cover.episode) for cover in dismissal.covers])
        covers = covers[count:]


def _size(message: Shared) -> int:
    return len(msgspec.msgpack.encode(message))


def _key(episodes: Sequence[Episode]) -> int:
    return zlib.crc32(msgspec.msgpack.encode(episodes))

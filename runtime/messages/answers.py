"""What people say to an alarm: I have it, it is false, it is our own fire, it is a drill."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar

import msgspec

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import Heard, NodeId, Priority, Shared
from tocsin.runtime.messages.hazards import Episode, Hazard, Level, Report

STEPS_PER_DOUBLING = 4
WORSE_BY_STEPS = {Hazard.WILDFIRE: 4, Hazard.SMOKE: 4, Hazard.SURGE: 1}
BURN_RADIUS_MAX_M = 5000
BURN_DURATION_MAX_S = 86_400
BURN_NOTICE_MAX_S = 6 * 86_400


class Cover(msgspec.Struct, frozen=True, array_like=True):
    """One report as the operator saw it."""

    origin: NodeId
    episode: int
    version: int
    doubtful: bool
    steps: Mapping[int, int]  # How far each quantity was from its usual, on a log scale.

    @classmethod
    def of(cls, heard: Heard[Report]) -> Cover:
        report = heard.message
        return cls(heard.origin, heard.key, heard.version, bool(report.doubt), _steps(report))

    def is_outgrown_by(self, report: Report) -> bool:
        margin = WORSE_BY_STEPS[report.hazard]
        return (self.doubtful and not report.doubt) or any(
            step >= self.steps.get(quantity, -margin) + margin
            for quantity, step in _steps(report).items()
        )


def _steps(report: Report) -> dict[int, int]:
    rises = {e.quantity: abs(e.value_hundredths - e.usual_hundredths) for e in report.evidence}
    return {q: round(STEPS_PER_DOUBLING * math.log2(1 + rise)) for q, rise in rises.items()}


class Dismissal(Shared, frozen=True):
    """An operator's word that these reports are no emergency."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 6 * 3600.0  # For so long it covers their renewals too.
    recalled_s: ClassVar[float] = Report.lifetime_s + Report.recalled_s

    hazard: Hazard
    covers: tuple[Cover, ...]


class PlannedBurn(Shared, frozen=True):
    """Smoke is expected in this circle. The same key with no duration calls it off."""

    lifetime_s: ClassVar[float] = BURN_NOTICE_MAX_S + BURN_DURATION_MAX_S
    recalled_s: ClassVar[float] = Report.lifetime_s + Report.recalled_s

    place: Place
    radius_m: Annotated[int, msgspec.Meta(ge=1, le=BURN_RADIUS_MAX_M)]
    duration_s: Annotated[int, msgspec.Meta(ge=0, le=BURN_DURATION_MAX_S)]
    starts_in_s: Annotated[int, msgspec.Meta(ge=0, le=BURN_NOTICE_MAX_S)] = 0  # From its sending.
    name: str = ""

    def includes(self, place: Place) -> bool:
        return self.duration_s > 0 and self.place.distance_m(place) <= self.radius_m


def burn_window_s(burn: Heard[PlannedBurn]) -> tuple[float, float]:
    start_s = burn.sent_s + burn.message.starts_in_s
    return start_s, start_s + burn.message.duration_s


class Acknowledgement(Shared, frozen=True):
    """Somebody has the alarm in hand, so paging stops. A node signs for a volunteer's phone."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 3 * 3600.0
    recalled_s: ClassVar[float] = 15 * 3600.0

    level: Level
    episodes: tuple[Episode, ...]  # Some of the alarm's.
    dismissed: int = 0  # As in the verdict: an alarm that outgrows a dismissal is a new one.
    by: str = ""  # If not the signer.

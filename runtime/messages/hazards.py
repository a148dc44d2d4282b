"""From one node's suspicion to the network's verdict."""

from collections.abc import Iterable, Mapping
from enum import IntEnum, StrEnum
from typing import Annotated, ClassVar

import msgspec

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared
from tocsin.runtime.messages.sensing import QUANTITIES, UNITS, Fault

type Episode = tuple[NodeId, int]  # A report and its renewals: their origin and key.

_SPOKEN = {"pm25": "PM2.5", "pm10": "PM10", "co": "carbon monoxide"}
_SPOKEN |= {"tide_residual": "water above the tide"}


class Hazard(IntEnum):
    """The values go on the air: append only."""

    WILDFIRE = 0
    SMOKE = 1  # Region-wide, with no sign of a fire nearby.
    SURGE = 2

    def __str__(self) -> str:
        return self.name.lower()


class Level(StrEnum):
    SUSPECTED = "suspected"
    CONFIRMED = "confirmed"
    STALE = "stale"  # The reports ran out. That is no all-clear: the witnesses may have burnt.
    DISMISSED = "dismissed"  # An operator has answered for every report.
    PLANNED = "planned"  # A planned burn explains them.

    @property
    def raised(self) -> bool:
        return self is Level.SUSPECTED or self is Level.CONFIRMED


class Doubt(IntEnum):
    """Why a plume may be no wildfire. The values go on the air: append only."""

    NONE = 0
    SMALL = 1
    NO_GAS = 2
    BRIEF = 3


_DOUBTS = {
    Doubt.SMALL: "so far no more than a stove or a barbecue could make",
    Doubt.NO_GAS: "but with no carbon monoxide, as in dust or fireworks",
    Doubt.BRIEF: "so far no longer than fireworks last",
}


class Evidence(msgspec.Struct, frozen=True, array_like=True):
    """The reading behind an alert, in a few bytes that any node can turn into a sentence."""

    quantity: Annotated[int, msgspec.Meta(ge=0, lt=len(QUANTITIES))]
    value_hundredths: int
    usual_hundredths: int

    @classmethod
    def of(cls, quantity: str, value: float, usual: float) -> Evidence:
        return cls(QUANTITIES.index(quantity), round(value * 100), round(usual * 100))

    def __str__(self) -> str:
        name = QUANTITIES[self.quantity]
        value, usual = (
            f"{hundredths / 100:.{0 if abs(hundredths) >= 1000 else 1 + (UNITS[name] == 'm')}f}"
            for hundredths in (self.value_hundredths, self.usual_hundredths)
        )
        spoken = _SPOKEN.get(name, name.replace("_", " "))
        return f"{spoken} is {value} {UNITS[name]}, against a usual {usual}"


class Report(Shared, frozen=True):
    """One node's signed word that it senses a hazard. Its key on the mesh is the episode."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 3600.0
    recalled_s: ClassVar[float] = 24 * 3600.0  # For so long it still shows, as stale.

    hazard: Hazard
    evidence: tuple[Evidence, ...] = ()
    place: Place | None = None  # Believed only from mobile roles.
    doubt: Doubt = Doubt.NONE
    planned: bool | None = None  # Whether it keeps to the hours of a burn declared here, if any is.

    @property
    def feels_heat(self) -> bool:
        return any(QUANTITIES[each.quantity] == "temperature" for each in self.evidence)

    @property
    def is_of_flames(self) -> bool:
        """Fire that was seen or felt at its place, rather than smoke that drifted there."""
        return self.hazard is Hazard.WILDFIRE and (self.feels_heat or not self.evidence)

    @property
    def reason(self) -> str:
        seen = "; ".join(map(str, self.evidence)) or "seen directly"
        return f"{seen}, {_DOUBTS[self.doubt]}" if self.doubt else seen


def corroborated(reports: Iterable[Report], witnesses: int, needed: int) -> bool:
    """Doubtful reports count, but do not suffice: small sources fool neighbours together."""
    return witnesses >= needed and any(not report.doubt for report in reports)


class Precursor(Shared, frozen=True):
    """How unusual the sea is at one node, for others to weigh with their own. It is no alert."""

    lifetime_s: ClassVar[float] = 3 * 3600.0

    tenths: dict[int, int]  # Of surprise, by quantity number.

    @classmethod
    def of(cls, surprises: Mapping[str, float]) -> Precursor:
        return cls({QUANTITIES.index(name): round(10 * s) for name, s in surprises.items()})

    def surprises(self) -> dict[str, float]:
        known = range(len(QUANTITIES))
        return {QUANTITIES[i]: tenths / 10 for i, tenths in self.tenths.items() if i in known}


class Assessment(Message, frozen=True):
    """What the detector makes of one sample."""

    novelty: float  # 0 for air like any other day's, 1 for worth a closer look.
    alerts: tuple[Report, ...] = ()
    faults: tuple[Fault, ...] = ()  # Of channels: those that began or ended.
    anomaly: str | None = None  # Why the pattern is rarer than the false-alarm rate allows.


class Witness(msgspec.Struct, frozen=True, array_like=True):
    name: str
    place: Place


class Verdict(Message, frozen=True):
    """One cluster of reports. Published when it appears, or its level or witnesses change."""

    hazard: Hazard
    level: Level
    witnesses: tuple[NodeId, ...]
    place: Place
    reason: str
    episodes: tuple[Episode, ...] = ()
    answered_by: str = ""  # Who acknowledged it, dismissed it, or declared the burn.
    dismissed: int = 0  # The version of the last dismissal or burn that touched its reports.
    seen_by: tuple[Witness, ...] = ()

    @property
    def notifies(self) -> bool:
        """Whether people should be told. A buoy may have no neighbour, so its word is enough."""
        lone_buoy = self.hazard is Hazard.SURGE and self.level is Level.SUSPECTED
        return lone_buoy or self.level is Level.CONFIRMED


class Hazards(Retained, frozen=True):
    """Every verdict that this node holds now."""

    verdicts: tuple[Verdict, ...]

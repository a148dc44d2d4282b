"""From one node's suspicion to the network's verdict."""

from enum import IntEnum, StrEnum
from typing import Annotated, ClassVar

import msgspec

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared
from tocsin.runtime.messages.sensing import QUANTITIES, UNITS

_SPOKEN = {"pm25": "PM2.5", "pm10": "PM10", "co": "carbon monoxide"}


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


class Evidence(msgspec.Struct, frozen=True, array_like=True):
    """The reading behind an alert, in a few bytes that any node can turn into a sentence."""

    quantity: Annotated[int, msgspec.Meta(ge=0, lt=len(QUANTITIES))]
    value_hundredths: int
    usual_hundredths: int

    @classmethod
    def of(cls, quantity: str, value: float, usual: float) -> "Evidence":
        return cls(QUANTITIES.index(quantity), round(value * 100), round(usual * 100))

    def __str__(self) -> str:
        name = QUANTITIES[self.quantity]
        value, usual = (
            f"{hundredths / 100:.{0 if abs(hundredths) >= 1000 else 1}f}"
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

    @property
    def reason(self) -> str:
        return "; ".join(map(str, self.evidence)) or "seen directly"


class Assessment(Message, frozen=True):
    """What the detector makes of one sample."""

    novelty: float  # 0 for air like any other day's, 1 for worth a closer look.
    alerts: tuple[Report, ...] = ()


class Verdict(Message, frozen=True):
    """One cluster of reports. Published when it appears, or its level or witnesses change."""

    hazard: Hazard
    level: Level
    witnesses: tuple[NodeId, ...]
    place: Place
    reason: str


class Hazards(Retained, frozen=True):
    """Every verdict that this node holds now."""

    verdicts: tuple[Verdict, ...]

"""What the power manager is told, and what it decides."""

from collections.abc import Mapping
from enum import StrEnum

from tocsin.runtime.messages.base import Retained


class Mode(StrEnum):
    """How much inference the battery allows."""

    NORMAL = "normal"
    LOW = "low"
    ULTRA_LOW = "ultra_low"


class Posture(StrEnum):
    MONITORING = "monitoring"
    ALERT = "alert"
    CRISIS = "crisis"


class Subsystem(StrEnum):
    COMPUTING = "computing"
    RADIO = "radio"
    SENSING = "sensing"
    STORAGE = "storage"


class Urgency(Retained, frozen=True):
    """From 0 in calm to 1 for a confirmed hazard close by."""

    level: float


class PowerPlan(Retained, frozen=True):
    """An unreadable gauge leaves the estimates None: unknown, never empty and never full."""

    mode: Mode = Mode.NORMAL
    posture: Posture = Posture.MONITORING
    charge: float | None = None  # Fraction of capacity.
    hours_left: float | None = None  # At the present load, with no sun.
    budget_w: Mapping[Subsystem, float] | None = None

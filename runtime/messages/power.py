"""What the power manager is told, and what it decides."""

from collections.abc import Mapping
from enum import StrEnum
from typing import ClassVar

from tocsin.runtime.messages.base import Message, Priority, Retained, Shared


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


class Panel(StrEnum):
    CLEAR = "clear"
    SMOKE = "smoke"  # Dimmed by smoke in the air.
    DIRTY = "dirty"  # Still dim after the smoke has gone.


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
    health: float = 1.0  # The share of its rated capacity that the battery still has.
    panel: Panel = Panel.CLEAR
    period_s: float | None = None  # Between wakes, if staying up is not affordable.


class Interest(Retained, frozen=True):
    """How closely the sensors are being watched, from 0 in calm to 1 at the fastest pace."""

    level: float


class Backlog(Message, frozen=True):
    """What the sentinel read while the node was off, oldest first, on the node's timeline."""

    samples: tuple[tuple[float, Mapping[str, float]], ...]


class Beat(Shared, frozen=True):
    """A node's word to its neighbours that it is awake."""

    priority: ClassVar[Priority] = Priority.ALERT  # Its sender may be gone in half a minute.
    lifetime_s: ClassVar[float] = 60.0
    neighbours_only: ClassVar[bool] = True

    clock_s: int = 0  # The clock by which it wakes, if it ever halts.
    in_step: bool = False  # Whether it has lately met others by that clock.
    stay_s: int = 0  # Asks the hearers to stay up, because news is on its way.


class Notice(Shared, frozen=True):
    """Something that a node wants its operator to know. Every node's status lists it."""

    lifetime_s: ClassVar[float] = 2 * 86_400.0

    text: str

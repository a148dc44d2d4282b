"""Drones: where they are, what they see, what they want to fly, and who lets them."""

from enum import IntEnum, StrEnum
from typing import Annotated, ClassVar

from msgspec import Meta

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared


class Telemetry(Retained, frozen=True):
    """What the autopilot says of its vehicle. Whatever it does not know is None."""

    place: Place | None = None
    height_m: float = 0.0  # Above its home.
    battery: float | None = None  # From 0 to 1.
    armed: bool = False
    airborne: bool = False
    home: Place | None = None
    clock_error_s: float = 0.0  # GPS time, less this computer's.


class Seen(StrEnum):
    FIRE = "fire"
    ROAD_BLOCKED = "road_blocked"
    ROAD_SLOW = "road_slow"
    ROAD_CLEAR = "road_clear"


class Observation(Message, frozen=True, forbid_unknown_fields=True):
    """From a pilot or a detector on a drone, a ground robot or a traffic signal."""

    seen: Seen
    place: Place | None = None  # Where the observer is, if not given.
    slowdown: Annotated[float, Meta(ge=1, le=20)] = 3.0  # Of a slow road.


class Errand(IntEnum):
    """Why a drone flies, the most pressing first. The values go on the air: append only."""

    CHECK_FIRE = 0
    PROBE_ROADS = 1
    CARRY_MESSAGES = 2

    def __str__(self) -> str:
        return ("check a suspected fire", "probe the roads", "carry messages")[self]


class Wish(Message, frozen=True):
    """Asks the `drone` agent for a flight, in place of the last wish of this errand."""

    errand: Errand
    stops: tuple[Place, ...]  # The most needed first. With none, the wish is withdrawn.


class DronePosition(Shared, frozen=True):
    """For maps. Being somewhere is no evidence of anything there."""

    lifetime_s: ClassVar[float] = 3600.0
    signed: ClassVar[bool] = False

    place: Place
    height_m: int  # Above its home.
    battery_percent: int | None
    flying: bool


class Hail(Shared, frozen=True):
    """It says nothing. The digest on its frame shows nodes below what they have missed."""

    neighbours_only: ClassVar[bool] = True


class FlightProposal(Shared, frozen=True):
    """A checked mission that waits to be started. It replaces the drone's last one."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 900.0

    number: int
    errand: Errand
    target: Place
    length_m: int
    duration_s: int
    waiting: bool = True  # False once it is flown or withdrawn.
    flown: bool = False


class FlightApproval(Shared, frozen=True):
    """An operator's consent to one proposal. Its key on the mesh is the drone's id."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 900.0

    drone: NodeId
    number: int

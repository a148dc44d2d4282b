"""Drones: where they are, what they want to fly, and who lets them."""

from enum import IntEnum
from typing import ClassVar

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import NodeId, Priority, Shared


class Errand(IntEnum):
    """Why a drone flies. The values go on the air: append only."""

    CHECK_FIRE = 0
    PROBE_ROADS = 1
    CARRY_MESSAGES = 2

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class DronePosition(Shared, frozen=True):
    """For maps. Being somewhere is no evidence of anything there."""

    lifetime_s: ClassVar[float] = 900.0
    signed: ClassVar[bool] = False

    place: Place
    height_m: int  # Above its home.
    battery_percent: int | None
    flying: bool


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


class FlightApproval(Shared, frozen=True):
    """An operator's consent to one proposal. Its key on the mesh is the drone's id."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 900.0

    drone: NodeId
    number: int

"""Warnings for the public, and getting it out."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Annotated, ClassVar

import msgspec

from tocsin.runtime.geo import Place
from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared
from tocsin.runtime.messages.hazards import Hazard

PER_DEGREE = 10_000


class Action(IntEnum):
    """A template's id. The values go on the air: append only."""

    EVACUATE = 0
    PREPARE = 1
    CANCEL = 2


class Order(Shared, frozen=True):
    """A warning as it crosses the radio: a template and its fields. Its key is its number."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 12 * 3600.0

    action: Action
    hazard: Hazard
    centre: tuple[int, int]  # In ten-thousandths of a degree.
    radius_m: Annotated[int, msgspec.Meta(gt=0)]
    area: str
    route: str = ""
    shelter: str = ""
    exercise: bool = False

    @classmethod
    def of(cls, action: Action, hazard: Hazard, place: Place, radius_m: int, area: str) -> Order:
        centre = round(place.lat * PER_DEGREE), round(place.lon * PER_DEGREE)
        return cls(action, hazard, centre, radius_m, area)

    @property
    def place(self) -> Place:
        return Place(self.centre[0] / PER_DEGREE, self.centre[1] / PER_DEGREE)


class PublicWarning(Message, frozen=True):
    """Rendered on this node. Only one whose status is `Actual` may reach the public as real."""

    identifier: str
    status: str  # CAP's: Actual, Exercise, or Draft while it awaits an operator.
    order: Order
    short_texts: Mapping[str, str]  # By language.
    cap: bytes
    approved: bool = False  # By an operator, or by delegation. An exercise may be a draft too.
    thread: str = ""  # Its updates share it.
    replaces: tuple[str, ...] = ()  # Other threads.

    @property
    def automatic(self) -> bool:
        return self.thread.startswith("auto")


class Turnout(Shared, frozen=True):
    """How far one language group has got, as its coordinator counts it."""

    lifetime_s: ClassVar[float] = 900.0

    language: str
    percent_left: int
    cars_per_h: int  # Expected in the next minutes.
    channels: tuple[str, ...]  # That it would now be reminded by, the best first.


class Reminder(Message, frozen=True):
    """For the agent that drives `channel`. The status is that of the warning it repeats."""

    status: str
    language: str
    channel: str
    text: str


class RoadReport(Shared, frozen=True):
    """From a vehicle, a drone or an operator: about a road by name, or the piece at a place."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 6 * 3600.0

    road: str = ""
    place: Place | None = None
    slowdown: Annotated[float, msgspec.Meta(ge=1)] = 1.0
    closed: bool = False  # From anybody but an operator, this only makes the road dear.


class ZonePlan(Shared, frozen=True):
    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 2 * 3600.0

    town_id: int
    generation: Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]
    exits: bytes  # For each zone, its destination's place in the list.


class Evacuation(Retained, frozen=True):
    """The plan that this node follows, checked against what it knows of the roads."""

    generation: int
    planner: NodeId
    exits: bytes
    cost_s: Sequence[float]  # By link, to route by.
    destination: str  # For the homes nearest this node.

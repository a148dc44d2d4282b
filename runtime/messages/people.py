"""Plain text to and from people's phones, and drills of that path."""

from enum import IntEnum
from typing import ClassVar

from tocsin.runtime.messages.base import Message, Priority, Shared


class TextWanted(Message, frozen=True):
    """Asks the mesh for airtime on a link that carries text. `TextSent` answers it."""

    link: int
    channel: int
    text: str
    repeat: bool  # A repeat leaves new alerts their share of the airtime.


class TextOut(Message, frozen=True):
    link: int
    channel: int
    text: str


class TextSent(Message, frozen=True):
    link: int
    failure: str | None = None


class TextIn(Message, frozen=True):
    link: int
    channel: int
    sender: str
    text: str
    private: bool  # Whether the channel has a key of its own.


class Drill(Shared, frozen=True):
    """An operator's test of the way to people. Its key is its number. It raises no hazard."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = 900.0

    public: bool = False
    siren: bool = False


class Step(IntEnum):
    """The values go on the air: append only."""

    PAGE = 0
    PUBLIC_TEXT = 1
    SIREN = 2
    WEBHOOK = 3
    ACKNOWLEDGEMENT = 4

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class DrillResult(Shared, frozen=True):
    """What one node did in a drill. Its key is the step."""

    priority: ClassVar[Priority] = Priority.ALERT
    lifetime_s: ClassVar[float] = Drill.lifetime_s

    drill: int
    step: Step
    worked: bool = True
    detail: str = ""

"""What nodes estimate, mine and learn together."""

from typing import ClassVar

import msgspec

from tocsin.runtime.messages.base import Message, NodeId, Priority, Retained, Shared


class Attention(Message, frozen=True):
    """Asks for closer sampling, from 0 to 1, until the same `reason` asks otherwise."""

    reason: str
    level: float


class Estimate(Message, frozen=True):
    """An imputed value with its 90% interval: for this node, or a neighbour that fell silent."""

    node: NodeId
    quantity: str
    value: float
    lower: float
    upper: float


class Drift(Message, frozen=True):
    """How far this node's sensor has crept from its neighbours'."""

    quantity: str
    offset: float


class Tally(msgspec.Struct, frozen=True, array_like=True):
    codes: tuple[int, ...]  # Of its symbols.
    support: int
    tries: int


class PatternSummary(Shared, frozen=True):
    """The critical patterns that one node has mined."""

    priority: ClassVar[Priority] = Priority.BULK
    lifetime_s: ClassVar[float] = 10 * 86_400.0

    gap_s: int
    tallies: tuple[Tally, ...]


class AgreedPattern(msgspec.Struct, frozen=True):
    items: tuple[str, ...]
    support: int  # Summed over the witnesses.
    tries: int
    witnesses: tuple[NodeId, ...]

    def __str__(self) -> str:
        return f"{', then '.join(self.items)}: {self.support} of {self.tries} times"


class AgreedPatterns(Retained, frozen=True):
    precursors: tuple[AgreedPattern, ...]


class ModelUpdate(Shared, frozen=True):
    priority: ClassVar[Priority] = Priority.BULK
    neighbours_only: ClassVar[bool] = True

    weights: bytes


class DelayUpdate(ModelUpdate, frozen=True):
    """The same, for the forecast of delay on a road."""


class Traffic(Message, frozen=True):
    """On the piece of road that this node watches. Each minute has one."""

    delay_s: float
    expected_s: float  # In five minutes.
    crisis: bool
    bottlenecks: tuple[AgreedPattern, ...]


class Feedback(Shared, frozen=True):
    """The PM2.5 that a drone or an operator found at a node. From others it is ignored."""

    node: NodeId
    pm25: float


class Forecast(Message, frozen=True):
    pm25: float
    due_s: float  # On this node's timeline.

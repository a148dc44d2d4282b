"""How each node is, told only while a gateway asks."""

from typing import ClassVar

from tocsin.runtime.messages.base import NodeId, Shared
from tocsin.runtime.messages.sensing import Readings


class Watching(Shared, frozen=True):
    """A gateway's wish to hear from every node. When it lapses, they save their airtime."""

    lifetime_s: ClassVar[float] = 6 * 3600.0

    broker_every_s: int
    radio_every_s: int


class Vitals(Shared, frozen=True):
    """For people's eyes only: nothing is decided from it, so it is not worth a signature."""

    lifetime_s: ClassVar[float] = 900.0
    signed: ClassVar[bool] = False

    next_in_s: int
    measured: Readings
    imputed: Readings
    charge_percent: int | None = None
    hours_left: int | None = None  # With no sun.
    mode: int = 0  # Its place in `Mode`.
    neighbours: tuple[NodeId, ...] = ()  # The strongest by radio.
    faults: str = ""


class BrokerVitals(Vitals, frozen=True):
    """The same, straight to a gateway on the node's broker, and never onto a radio."""

    neighbours_only: ClassVar[bool] = True

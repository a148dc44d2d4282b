"""What sensors measure."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

import msgspec

from tocsin.runtime.messages.base import Message, Retained, Shared

# Each quantity has one unit everywhere. Its position is its number on the air: append only.
UNITS = {
    "pm25": "µg/m³",
    "pm10": "µg/m³",
    "co": "ppm",
    "temperature": "°C",
    "humidity": "%",
    "pressure": "hPa",
    "water_level": "m",
    "wave_height": "m",
    "wave_period": "s",
    "wind_speed": "m/s",
    "acceleration": "m/s²",
    "vehicle_count": "vehicles",
    "wind_direction": "°",
    "predicted_tide": "m",
    "tide_residual": "m",
}
QUANTITIES = tuple(UNITS)


class Channel(msgspec.Struct, frozen=True):
    """One stream of numbers, in the unit of its quantity. Unknown quantities are still scored."""

    name: str
    quantity: str | None = None

    @property
    def unit(self) -> str | None:
        return UNITS.get(self.quantity or "")


class Sample(Message, frozen=True):
    """Values by channel name. A channel that gave nothing is absent, never zero."""

    values: Mapping[str, float]
    imputed: bool = False  # Estimates for the channels absent from the sample just before.


class Fault(Message, frozen=True):
    """A part of the node stopped working or, with no reason, works again."""

    part: str
    reason: str | None


class SamplingPace(Retained, frozen=True):
    interval_s: float


class Readings(Shared, frozen=True):
    """A node's latest measurements, for its neighbours to fill their gaps from."""

    lifetime_s: ClassVar[float] = 2400.0

    hundredths: dict[int, int]  # By quantity number. Small integers are short on the air.

    @classmethod
    def of(cls, values: Mapping[str, float]) -> Readings:
        return cls({QUANTITIES.index(name): round(value * 100) for name, value in values.items()})

    def by_quantity(self) -> dict[str, float]:
        known = range(len(QUANTITIES))
        return {QUANTITIES[i]: value / 100 for i, value in self.hundredths.items() if i in known}


def by_quantity(channels: Iterable[Channel], values: Mapping[str, float]) -> dict[str, float]:
    """Of twin channels the lower is taken, so that one faulty twin cannot raise an alarm."""
    found: dict[str, float] = {}
    for channel in channels:
        quantity, value = channel.quantity, values.get(channel.name)
        if quantity in UNITS and value is not None:
            found[quantity] = min(value, found.get(quantity, value))
    return found

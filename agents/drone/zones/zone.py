"""A restricted volume of airspace, whatever format it came in."""

import math
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from shapely.geometry.base import BaseGeometry

from tocsin.agents.drone.zones import shapes
from tocsin.agents.drone.zones.schedule import ALWAYS, Period, Span, active_spans
from tocsin.runtime.geo import Place


class Datum(Enum):
    GROUND = "above ground"
    SEA = "above sea level"
    ELLIPSOID = "above the ellipsoid"
    PRESSURE = "of pressure altitude"


class Height(NamedTuple):
    metres: float
    datum: Datum = Datum.GROUND


SURFACE = Height(0.0)
UNLIMITED = Height(math.inf)


class Circle(NamedTuple):
    centre: Place
    radius_m: float


@dataclass(frozen=True)
class Zone:
    """One volume. A published zone of several volumes gives several with one `id`."""

    id: str
    outline: BaseGeometry = field(repr=False)  # Longitude and latitude.
    floor: Height = SURFACE
    ceiling: Height = UNLIMITED
    periods: tuple[Period, ...] = ALWAYS
    name: str = ""
    blocks: bool = True  # False for a zone that only informs.
    circle: Circle | None = None  # If that is what the outline stands for.

    @property
    def label(self) -> str:
        return f"{self.id} ({self.name})" if self.name and self.name != self.id else self.id

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        return self.outline.bounds

    @cached_property
    def permanent(self) -> bool:
        return self.periods == ALWAYS

    def active(self, from_s: float, to_s: float) -> list[Span]:
        """When it applies between these times."""
        if self.permanent:
            return [(from_s, to_s)]
        west, south, east, north = self.bounds
        middle = Place((south + north) / 2, ((west + east) / 2 + 180) % 360 - 180)
        return active_spans(self.periods, from_s, to_s, middle)


class ZoneSet(NamedTuple):
    zones: tuple[Zone, ...] = ()
    problems: tuple[str, ...] = ()  # What was not understood, and what was done about it.


def circle_zone(
    id: str,
    centre: Place,
    radius_m: float,
    *,
    name: str = "",
    ceiling_m: float = math.inf,
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> Zone:
    """A cylinder that stands on the ground, such as a fire and its smoke."""
    outline, periods = shapes.circle(centre, radius_m), (Period(start_s, end_s),)
    circle = Circle(centre, radius_m)
    return Zone(id, outline, SURFACE, Height(ceiling_m), periods, name, circle=circle)

"""What an aircraft can do, and how the wind changes it."""

import math
from collections.abc import Callable
from typing import Any

from tocsin.runtime.settings import Fraction, NonNegative, Positive, Section

type Pace = Callable[[Any, Any], Any]  # Seconds to fly so many metres east and north; arrays too.


class Wind(Section, frozen=True):
    speed_m_s: NonNegative = 0.0
    from_deg: float = 0.0  # Where it blows from, clockwise from north.


class Aircraft(Section, frozen=True):
    """One that can hover. Heights are above the ground, and the limit overrides the other two."""

    speed_m_s: Positive = 15.0  # Through the air.
    climb_m_s: Positive = 2.5  # Up or down.
    cruise_height_m: Positive = 80.0
    height_min_m: Positive = 30.0
    height_max_m: Positive = 120.0
    endurance_min: Positive = 40.0  # On a full battery; hovering costs as much as flying.
    reserve: Fraction = 0.2  # Of a full battery, left on landing.

    def airtime_s(self, battery: float) -> float:
        """How long it can fly before it touches the reserve."""
        return (battery - self.reserve) * self.endurance_min * 60 if battery > self.reserve else 0.0

    def pace(self, wind: Wind) -> Pace:
        """For a wind that is slower than the aircraft."""
        towards = math.radians(wind.from_deg + 180)
        east, north = wind.speed_m_s * math.sin(towards), wind.speed_m_s * math.cos(towards)
        spare = self.speed_m_s**2 - wind.speed_m_s**2

        def seconds(east_m: Any, north_m: Any) -> Any:
            helped = east_m * east + north_m * north
            squared_m = east_m * east_m + north_m * north_m
            return ((helped * helped + spare * squared_m) ** 0.5 - helped) / spare

        return seconds

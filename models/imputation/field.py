"""What imputation works from: one quantity at many stations, and what is known around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.geo import Place

type Array = NDArray[np.float64]
type Indexes = NDArray[np.intp]

# Smoke varies by factors, so it is modelled as a logarithm, above a floor that tames clean air.
LOG_FLOORS = {"pm25": 20.0, "pm10": 20.0, "co": 1.0}


@dataclass(frozen=True)
class Field:
    values: Array  # A row for each step and a column for each station. NaN is missing.
    step_s: float
    places: Sequence[Place] | None = None  # Without them, neighbours are found by likeness.
    quantity: str | None = "pm25"
    wind_from_deg: Array | None = None  # For each step; NaN where unknown.
    fires: Sequence[tuple[int, Place]] = ()  # The step from which each was known, and where.

    def warp(self, values: Array) -> Array:
        floor = LOG_FLOORS.get(self.quantity or "")
        return values if floor is None else np.log(np.maximum(values, -floor / 2) + floor)

    def unwarp(self, levels: Array) -> Array:
        floor = LOG_FLOORS.get(self.quantity or "")
        return levels if floor is None else np.maximum(np.exp(np.minimum(levels, 20)) - floor, 0.0)

    @property
    def is_smoke(self) -> bool:
        return self.quantity in LOG_FLOORS

    def reversed(self) -> Field:
        """Backwards in time. Fires are left out: going backwards, none is news."""
        wind = None if self.wind_from_deg is None else self.wind_from_deg[::-1]
        return replace(self, values=self.values[::-1], wind_from_deg=wind, fires=())

    def points_m(self, places: Sequence[Place]) -> NDArray[np.complex128]:
        """East + i north of the first station."""
        assert self.places, "only a field with places has geometry"
        return np.array([complex(*self.places[0].offset_to(place)) for place in places])

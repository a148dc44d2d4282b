"""Estimate what a failed sensor would read, from the neighbours' readings."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from tocsin.runtime.messages import NodeId, Readings

NEAR_M = 50.0  # Closer than this is no better.
AGE_SCALE_S = 600.0
OFFSET_WEIGHT = 0.05
# Smoke varies by factors, so it is averaged as a logarithm, above a floor that tames clean air.
_LOG_FLOORS = {"pm25": 20.0, "pm10": 20.0, "co": 1.0}
_NOT_SPATIAL = {"wind_direction", "acceleration", "vehicle_count"}


class _Source(NamedTuple):
    nearness: float
    sent_s: float
    values: dict[str, float]


class NeighbourImputer:
    """A mean weighted by distance and age, plus how this site usually differs from that mean."""

    def __init__(self) -> None:
        self._sources: dict[NodeId, _Source] = {}
        self._offsets: dict[str, float] = {}

    def hear(
        self, origin: NodeId, distance_m: float, sent_s: float, values: Mapping[str, float]
    ) -> None:
        warped = {name: _warp(name, v) for name, v in values.items() if name not in _NOT_SPATIAL}
        self._sources[origin] = _Source(max(distance_m, NEAR_M) ** -2, sent_s, warped)

    def calibrate(self, measured: Mapping[str, float], now_s: float) -> None:
        for quantity, value in measured.items():
            if (around := self._around(quantity, now_s)) is not None:
                offset = _warp(quantity, value) - around
                usual = self._offsets.get(quantity, offset)
                self._offsets[quantity] = usual + OFFSET_WEIGHT * (offset - usual)

    def estimate(self, quantity: str, now_s: float) -> float | None:
        """None when no neighbour has measured it lately."""
        around = self._around(quantity, now_s)
        if around is None:
            return None
        value = around + self._offsets.get(quantity, 0.0)
        floor = _LOG_FLOORS.get(quantity)
        return value if floor is None else max(math.exp(value) - floor, 0.0)

    def _around(self, quantity: str, now_s: float) -> float | None:
        total = weights = 0.0
        for nearness, sent_s, values in self._sources.values():
            if quantity in values and now_s - sent_s < Readings.lifetime_s:
                weight = nearness * math.exp((sent_s - now_s) / AGE_SCALE_S)
                total += weight * values[quantity]
                weights += weight
        return total / weights if weights else None


def _warp(quantity: str, value: float) -> float:
    floor = _LOG_FLOORS.get(quantity)
    return value if floor is None else math.log(max(value, 0.0) + floor)

"""How a cheap air sensor misreads the air: noise, drift, humidity, warm-up and saturation."""

import math
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

from tocsin.runtime.messages import Channel

WARM_UP_S = 30.0
AWAKE_W = 0.5
GROWTH_KAPPA = (0.1, 0.35)  # How much water the particles at a site take up.


class _Errors(NamedTuple):
    gain: float  # Deviations, between units.
    offset: float
    drift_per_day: float
    noise: float  # Between readings, absolute and relative.
    noise_share: float
    lowest: float
    highest: float


_ERRORS = {
    "pm25": _Errors(0.1, 0.5, 0.03, 0.8, 0.05, 0.0, 1000.0),
    "co": _Errors(0.1, 0.1, 0.005, 0.1, 0.02, 0.0, 500.0),
    "temperature": _Errors(0.0, 0.5, 0.001, 0.05, 0.0, -40.0, 85.0),
    "humidity": _Errors(0.0, 1.5, 0.002, 0.3, 0.0, 0.0, 100.0),
    "wind_speed": _Errors(0.05, 0.1, 0.0, 0.2, 0.15, 0.0, 50.0),  # The noise is gusts.
    "wind_direction": _Errors(0.0, 5.0, 0.0, 10.0, 0.0, 0.0, 360.0),
}


def channels_for(quantities: Iterable[str]) -> tuple[Channel, ...]:
    return tuple(Channel(quantity, quantity) for quantity in quantities)


CHANNELS = channels_for(("pm25", "co", "temperature", "humidity"))


class SensorModel:
    """One unit, with its own errors for life."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._kappa = random.uniform(*GROWTH_KAPPA)
        self._biases = {
            name: (
                random.gauss(1, e.gain),
                random.gauss(0, e.offset),
                random.gauss(0, e.drift_per_day),
            )
            for name, e in _ERRORS.items()
        }

    def measure(self, air: Mapping[str, float], age_s: float, warmth: float) -> dict[str, float]:
        """`warmth` is the share of the warm-up that has passed: a cold counter reads low."""
        if "pm25" not in air:
            return dict(air)  # A recording, which has the errors of its own instrument.
        activity = min(air["humidity"], 99.0) / 100
        growth = (1 + self._kappa * activity / (1 - activity)) / (1 + self._kappa)
        truth = {**air, "pm25": air["pm25"] * growth * min(warmth, 1.0)}
        readings = {}
        for name in filter(_ERRORS.__contains__, air):
            errors, (gain, offset, drift) = _ERRORS[name], self._biases[name]
            value = truth[name] * gain + offset + drift * age_s / 86_400
            value += self._random.gauss(0, math.hypot(errors.noise, errors.noise_share * value))
            readings[name] = round(min(max(value, errors.lowest), errors.highest), 2)
        return readings

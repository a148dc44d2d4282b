"""Sun, temperature, humidity and wind: the same over the whole map."""

import cmath
import math
from datetime import datetime
from itertools import accumulate
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.geo import Place
from tocsin.runtime.settings import Fraction, NonNegative, Section
from tocsin.sim.rothermel import Moisture

STEP_S = 20.0
WARMEST_HOUR = 15.0
MEANDER_S = 600.0
BACKGROUND_S = 4 * 3600.0

type Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]


class WeatherSettings(Section, frozen=True):
    wind_m_s: Annotated[float, msgspec.Meta(ge=0, le=50)] = 6.0  # At 10 m.
    wind_from_deg: Annotated[float, msgspec.Meta(ge=0, le=360)] = 240.0
    meander_deg: NonNegative = 15.0  # It moves the smoke; the fire follows the mean wind.
    midflame_share: Fraction = 0.4
    temperature_c: tuple[float, float] = (16.0, 33.0)  # Night and afternoon.
    humidity_pct: tuple[Percent, Percent] = (60.0, 18.0)
    sunshine: Fraction = 1.0  # Of a clear sky.
    pm25_ug_m3: NonNegative = 6.0
    fuel_moisture: Moisture = Moisture()

    @property
    def wind(self) -> complex:
        """Where it blows to, as east + i north, in m/s."""
        return cmath.rect(self.wind_m_s, math.radians(270 - self.wind_from_deg))


class Weather:
    def __init__(
        self,
        settings: WeatherSettings,
        place: Place,
        start: datetime,
        duration_s: float,
        random: np.random.Generator,
    ) -> None:
        steps = int(duration_s / STEP_S) + 2
        unix_s = start.timestamp() + np.arange(steps) * STEP_S
        solar_hour = (unix_s / 3600 + place.lon / 15) % 24
        warmth = (1 + np.cos((solar_hour - WARMEST_HOUR) * np.pi / 12)) / 2

        self._random, self._steps = random, steps
        self.temperature_c = np.interp(warmth, (0, 1), settings.temperature_c)
        self.humidity_pct = np.interp(warmth, (0, 1), settings.humidity_pct)
        self.pm25_ug_m3 = settings.pm25_ug_m3 * np.exp(0.25 * self.wander(BACKGROUND_S))
        self.sunlight_w_m2 = settings.sunshine * _clear_sky_w_m2(place, unix_s, solar_hour)
        veer = np.exp(1j * math.radians(settings.meander_deg) * self.wander(MEANDER_S))
        self.wind = settings.wind * veer
        self.drift_m = np.cumsum(self.wind * STEP_S)  # How far the air has moved.
        self.wind_m_s = settings.wind_m_s

    def wander(self, memory_s: float) -> NDArray[np.float64]:
        """A random course with a deviation of 1, that forgets in `memory_s`."""
        kept = math.exp(-STEP_S / memory_s)
        kicks: list[float] = self._random.normal(0, math.sqrt(1 - kept**2), self._steps).tolist()
        course = accumulate(kicks, lambda now, kick: kept * now + kick)
        return np.fromiter(course, np.float64)


def _clear_sky_w_m2(
    place: Place, unix_s: NDArray[np.float64], solar_hour: NDArray[np.float64]
) -> NDArray[np.float64]:
    """On a flat panel, by Haurwitz's model."""
    years = unix_s / (365.2422 * 86_400)
    declination = math.radians(-23.44) * np.cos(2 * np.pi * (years + 10 / 365))
    latitude = math.radians(place.lat)
    height = math.sin(latitude) * np.sin(declination)
    height += math.cos(latitude) * np.cos(declination) * np.cos((solar_hour - 12) * np.pi / 12)
    height = np.maximum(height, 1e-6)
    return np.asarray(1098 * height * np.exp(-0.057 / height))

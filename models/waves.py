"""Wave height and period, from a buoy's vertical acceleration or a sunken pressure sensor."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

GRAVITY_M_S2 = 9.80665
WATER_M_PER_HPA = 100 / (1025 * GRAVITY_M_S2)
AIR_HPA = 1013.25
SUBMERGED_HPA = 1100.0
BAND_HZ = (0.04, 0.5)
BURST_S = 512.0
SEGMENT_S = 128.0
SPACING_MAX_S = 1.05
SAMPLES_MAX = 60_000
GAIN_MAX = 5.0  # Shorter waves hardly reach the sensor, and only its noise would be raised.


class Waves(NamedTuple):
    height_m: float  # Significant: four deviations of the surface.
    period_s: float  # Of the spectrum's peak.


def from_acceleration(vertical_m_s2: ArrayLike, rate_hz: float) -> Waves:
    hertz, variances = _spectrum(vertical_m_s2, rate_hz)
    return _waves(hertz, variances / (2 * np.pi * hertz) ** 4)


def from_pressure(absolute_hpa: ArrayLike, rate_hz: float) -> Waves:
    """For a sensor on the bottom, where a wave's pressure has faded as linear theory says."""
    head_m = (np.asarray(absolute_hpa, float) - AIR_HPA) * WATER_M_PER_HPA
    hertz, variances = _spectrum(head_m, rate_hz)
    deep = (2 * np.pi * hertz) ** 2 * head_m.mean() / GRAVITY_M_S2
    gain = np.cosh(np.minimum(deep / np.tanh(deep**0.75) ** (2 / 3), 20))  # Fenton and McKee's kh.
    return _waves(hertz, variances * np.where(gain <= GAIN_MAX, gain, 0) ** 2)


def _spectrum(samples: ArrayLike, rate_hz: float) -> tuple[NDArray[np.floating], ...]:
    """Welch's method: the variance in each step of frequency."""
    series = np.asarray(samples, float)
    length = min(round(SEGMENT_S * rate_hz), len(series))
    segments = np.lib.stride_tricks.sliding_window_view(series, length)[:: length // 2]
    taper, hertz = np.hanning(length), np.fft.rfftfreq(length, 1 / rate_hz)
    power = np.abs(np.fft.rfft((segments - segments.mean(1, keepdims=True)) * taper)) ** 2
    band = (BAND_HZ[0] <= hertz) & (hertz <= BAND_HZ[1])
    return hertz[band], 2 * power.mean(0)[band] / (length * (taper @ taper))


def _waves(hertz: NDArray[np.floating], variances_m2: NDArray[np.floating]) -> Waves:
    return Waves(4 * float(np.sqrt(variances_m2.sum())), 1 / float(hertz[variances_m2.argmax()]))


class WaveMeter:
    """Gathers readings that come at least once a second, and reduces each burst of them."""

    def __init__(self) -> None:
        self._times_s: list[float] = []
        self._values: list[float] = []

    def step(self, now_s: float, sea: Mapping[str, float]) -> dict[str, float]:
        heaving = "acceleration" in sea
        value = sea["acceleration"] if heaving else sea.get("pressure", 0.0)
        if not heaving and value < SUBMERGED_HPA:
            return {}
        if self._times_s and now_s - self._times_s[-1] > 3 * SPACING_MAX_S:
            self._times_s, self._values = [], []
        self._times_s.append(now_s)
        self._values.append(value)
        count, lasted_s = len(self._values), now_s - self._times_s[0]
        if lasted_s < BURST_S and count < SAMPLES_MAX:
            return {}
        times_s, values, self._times_s, self._values = self._times_s, self._values, [], []
        if not SEGMENT_S <= lasted_s <= count * SPACING_MAX_S:
            return {}
        if len(set(times_s)) == count:  # Else the stamps are too coarse to improve on the order.
            values = np.interp(np.linspace(times_s[0], now_s, count), times_s, values).tolist()
        waves = (from_acceleration if heaving else from_pressure)(values, (count - 1) / lasted_s)
        found = {"wave_height": waves.height_m, "wave_period": waves.period_s}
        if not heaving:
            found["water_level"] = (sum(values) / count - AIR_HPA) * WATER_M_PER_HPA
        return found

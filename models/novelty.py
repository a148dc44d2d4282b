"""How unlike anything seen before the last few samples are, over any channels.

An embedding alone knows shape but not size, so each channel adds its level and spread. Two banks
of past patterns are searched: one keeps adapting, and one is frozen after the warm-up so that a
long event cannot become the new normal.
"""

from collections import deque
from random import Random

import numpy as np

from tocsin.models.encoder import Encoder, Floats

BANK_SIZE = 64
WARM_UP_PATTERNS = 256
MEMORY_SAMPLES = 5000
RECENT_SAMPLES = 4


class NoveltyScorer:
    def __init__(self, channel_count: int, encoder: Encoder, random: Random) -> None:
        self._encoder = encoder
        self._random = random
        window, dimensions = encoder.manifest.window, encoder.manifest.dimensions
        self._windows = np.zeros((channel_count, window), np.float32)
        self._origin = np.full(channel_count, np.nan)  # Subtracted first: float32 is coarse.
        self._samples = 0
        self._mean = np.zeros(channel_count, np.float32)
        self._variance = np.zeros(channel_count, np.float32)
        # One product gives each window's mean, and the mean of its end.
        self._averager = np.zeros((window, 2), np.float32)
        self._averager[:, 0] = 1 / window
        self._averager[-RECENT_SAMPLES:, 1] = 1 / RECENT_SAMPLES
        self._banks = np.zeros((2, BANK_SIZE, channel_count, dimensions + 3), np.float32)
        self._banked = 0
        self._cooling: deque[Floats] = deque()  # A window must not be matched with itself.

    def push(self, values: list[float]) -> None:
        """Add a sample. A NaN repeats the channel's last value."""
        windows = self._windows
        windows[:, :-1] = windows[:, 1:]
        self.amend(values)
        self._samples += 1
        weight = 1 / min(self._samples, MEMORY_SAMPLES)
        deviation = windows[:, -1] - self._mean
        self._mean += weight * deviation
        self._variance += weight * ((1 - weight) * deviation * deviation - self._variance)

    def amend(self, values: list[float]) -> None:
        """Overwrite the last sample, where `values` has numbers."""
        for channel, value in enumerate(values):
            if value == value:
                origin = self._origin[channel]
                if origin != origin:
                    origin = self._origin[channel] = value
                self._windows[channel, -1] = value - origin

    def score(self) -> float:
        """Distance to the nearest known patterns, in deviations. Learns the pattern too."""
        window = self._windows.shape[1]
        if self._samples < window:
            return 0.0
        levels = self._windows @ self._averager
        centred = self._windows - levels[:, :1]
        spread = np.sqrt((centred * centred) @ self._averager[:, :1])
        shape = self._encoder(centred / (spread + 1e-6))
        pattern = np.concatenate((shape * spread, spread, levels), axis=1)

        self._cooling.append(pattern)
        if len(self._cooling) > window:
            self._remember(self._cooling.popleft())
        if not self._banked:
            return 0.0
        gaps = self._banks - pattern
        squares = np.einsum("bpcd,bpcd->bpc", gaps, gaps) @ (1 / (self._variance + 1e-9))
        return float(np.sqrt(squares.min(axis=1)).sum())

    def _remember(self, pattern: Floats) -> None:
        """Reservoir sampling: keeping the most novel patterns instead would store the anomalies."""
        banks = slice(2 if self._banked < WARM_UP_PATTERNS else 1)
        if self._banked < BANK_SIZE:
            self._banks[banks, self._banked :] = pattern
        elif (place := self._random.randrange(min(self._banked, MEMORY_SAMPLES))) < BANK_SIZE:
            self._banks[banks, place] = pattern
        self._banked += 1


class Surprise:
    """Turns scores into 0 for the usual and 1 for half as much again as the recent highs."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=512)
        self._count = 0
        self._high = 0.0

    def __call__(self, score: float) -> float:
        self._recent.append(score)
        self._count += 1
        if self._count % 64 == 0:
            self._high = sorted(self._recent)[int(0.98 * len(self._recent))]
        return min(max(2 * (score / self._high - 1), 0.0), 1.0) if self._high else 0.0

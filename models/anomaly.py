"""Turns novelty into interest, and into alerts at a stated false-alarm rate."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.models.calibration import DAY_S, Peaks
from tocsin.models.encoder import Embed
from tocsin.models.novelty import WARM_UP_SAMPLES, NoveltyScorer
from tocsin.runtime.messages import Channel

DECAY_SAMPLES = 100
PEAK_SAMPLES = 64
PEAKS_MIN = 12
USUAL_SHARE = 0.15  # Of blocks that are worth a closer look.
UNSCORED = ("wind_direction", "predicted_tide")  # One wraps around, and one is not measured.


class Anomaly(NamedTuple):
    time_s: float
    reason: str


class AnomalyWatch:
    """`score` rises at once with novelty and then decays, for an event outlasts its onset."""

    def __init__(
        self,
        channels: Sequence[Channel],
        alarms_per_month: float,
        embed: Embed | None,
        random: Random,
        peaks: Peaks | None = None,
    ) -> None:
        places = [i for i, channel in enumerate(channels) if channel.quantity not in UNSCORED]
        self._scored = places or list(range(len(channels)))
        self.scorer = NoveltyScorer(len(self._scored), embed, random)
        self.peaks = peaks or Peaks()
        self.score = 0.0
        self.interest = 0.0  # 0 for the usual, 1 for half as much again as the usual highs.
        self._channels = channels
        self._alarms_per_month = alarms_per_month
        self._alarmed = False
        self._time_s = math.inf
        self._calibrate()

    def scan(
        self, times_s: Sequence[float], rows: NDArray[np.floating], stride: int = 1
    ) -> tuple[list[float], list[Anomaly]]:
        """A score for each row, and the alerts that began."""
        scores: list[float] = []
        anomalies, highest, kept = [], 0.0, math.exp(-1 / DECAY_SAMPLES)
        for block in self.scorer.scan(rows[:, self._scored], stride):
            for place, novelty in enumerate(block):
                self.score = max(novelty, self.score * kept)
                if novelty > self._threshold and not self._alarmed:
                    self._alarmed, row = True, len(scores)
                    anomalies.append(Anomaly(times_s[row], self._reason(place, rows[row])))
                elif self._alarmed and self.score < self._threshold / 2:
                    self._alarmed = False
                scores.append(self.score)
            highest = max(highest, *block)
            self._note_peak(max(block), times_s[len(scores) - 1], self.scorer.samples + len(block))
        if highest:
            self.interest = min(max(2 * (highest / self._usual - 1), 0.0), 1.0)
        return scores, anomalies

    def _note_peak(self, peak: float, time_s: float, samples: int) -> None:
        if samples > WARM_UP_SAMPLES // 2:
            self.peaks.add(peak, min(max(time_s - self._time_s, 0.0), PEAK_SAMPLES * DAY_S))
            if samples % PEAK_SAMPLES == 0:
                self.peaks.close()
                self._calibrate()
        self._time_s = time_s

    def _calibrate(self) -> None:
        self._threshold = self.peaks.threshold(self._alarms_per_month, PEAKS_MIN) or math.inf
        self._usual = (self.peaks.peaks and self.peaks.topped_by(USUAL_SHARE)) or math.inf

    def _reason(self, place: int, row: NDArray[np.floating]) -> str:
        index, usual = self.scorer.oddest_channel(place)
        channel, value = self._channels[self._scored[index]], row[self._scored[index]]
        reading = "" if np.isnan(value) else f": it is {value:.4g} {channel.unit or ''}".rstrip()
        usually = reading and f", against a usual {usual:.4g}"
        return f"{channel.name} follows a pattern unlike those seen before{reading}{usually}"

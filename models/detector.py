"""A node's detector: the rules on every sample, and the encoder as often as the mode allows."""

import math
from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from tocsin.models.anomaly import AnomalyWatch
from tocsin.models.calibration import Peaks
from tocsin.models.encoder import Encoder
from tocsin.models.rules import Rules, RulesState
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Assessment, Channel, Mode

SAMPLES_PER_INFERENCE = {Mode.NORMAL: 1, Mode.LOW: 4, Mode.ULTRA_LOW: 16}
# In calm, samples wait to be scored together, since a call costs far more than its arithmetic.
WAITING_SAMPLES = {Mode.NORMAL: 8, Mode.LOW: 16, Mode.ULTRA_LOW: 32}
WAITING_S = {Mode.NORMAL: 420.0, Mode.LOW: 1800.0, Mode.ULTRA_LOW: 7200.0}


class Detector:
    """Rules raise the alerts, and novelty asks for a closer look. Without an encoder, both run."""

    def __init__(
        self,
        channels: Sequence[Channel],
        settings: DetectionSettings,
        encoder: Encoder | None,
        random: Random,
        state: RulesState | None = None,
        peaks: Peaks | None = None,
        mode: Mode = Mode.NORMAL,
    ) -> None:
        self.rules = Rules(channels, settings, state)
        embed = encoder.student(mode) if encoder else None
        self.watch = AnomalyWatch(channels, settings.false_alarms_per_month, embed, random, peaks)
        self.inferences = 0.0
        self._mode = mode
        self._encoder = encoder
        self._names = [channel.name for channel in channels]
        self._times_s: list[float] = []
        self._rows: list[list[float]] = []

    def switch(self, mode: Mode) -> None:
        if mode is not self._mode and self._encoder:
            self.watch.scorer.use(self._encoder.student(mode))
        self._mode = mode

    def step(self, now_s: float, measured: Mapping[str, float]) -> Assessment:
        interest, alerts, faults = self.rules.step(now_s, measured)
        self._times_s.append(now_s)
        self._rows.append([measured.get(name, math.nan) for name in self._names])
        anomaly, mode = None, self._mode
        due = (
            len(self._rows) >= WAITING_SAMPLES[mode] or now_s - self._times_s[0] >= WAITING_S[mode]
        )
        if self._names and (due or (self.watch.interest and mode is Mode.NORMAL)):
            # A row with gaps waits for the estimates that follow it.
            anomaly = self._score(len(self._rows) - (len(measured) < len(self._names)))
        elif not self._names:
            self._times_s, self._rows = [], []
        return Assessment(max(self.watch.interest, interest), (*alerts,), (*faults,), anomaly)

    def fill(self, imputed: Mapping[str, float]) -> None:
        """Mend the last sample for the encoder. The rules never see it: it is no witness."""
        if self._rows:
            pairs = zip(self._names, self._rows[-1], strict=True)
            self._rows[-1] = [imputed.get(name, value) for name, value in pairs]

    def flush(self) -> None:
        """Score the samples that wait: a node that halts after each would never learn."""
        self._score(len(self._rows))

    def _score(self, count: int) -> str | None:
        if not count:
            return None
        stride = SAMPLES_PER_INFERENCE[self._mode]
        _, anomalies = self.watch.scan(self._times_s, np.array(self._rows[:count]), stride)
        del self._times_s[:count], self._rows[:count]
        self.inferences += count / stride
        return anomalies[0].reason if anomalies else None

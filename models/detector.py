"""The streaming detector: the same code on a node and in `tocsin detect`."""

import math
from collections.abc import Mapping, Sequence
from random import Random

from tocsin.models.encoder import Encoder
from tocsin.models.novelty import NoveltyScorer, Surprise
from tocsin.models.settings import DetectionSettings
from tocsin.models.wildfire import WildfireRules, WildfireState
from tocsin.runtime.messages import Assessment, Channel, Mode, by_quantity

SAMPLES_PER_INFERENCE = {Mode.NORMAL: 1, Mode.LOW: 2, Mode.ULTRA_LOW: 8}
STIRRING_STRENGTH = 0.3  # A cue this far towards its threshold is worth a closer look.


class Detector:
    """Rules raise the alerts, and novelty asks for a closer look. Without an encoder, rules run."""

    def __init__(
        self,
        channels: Sequence[Channel],
        settings: DetectionSettings,
        encoder: Encoder | None,
        random: Random,
        state: WildfireState | None = None,
    ) -> None:
        self.mode = Mode.NORMAL
        self.score = 0.0
        self.inferences = 0
        self.rules = WildfireRules(settings, state)
        self._channels = channels
        self._scorer = encoder and NoveltyScorer(len(channels), encoder, random)
        self._surprise = Surprise()
        self._novelty = 0.0
        self._samples = 0

    def step(self, now_s: float, measured: Mapping[str, float]) -> Assessment:
        self._samples += 1
        if self._scorer:
            self._scorer.push(self._row(measured))
            if self._samples % SAMPLES_PER_INFERENCE[self.mode] == 0:
                self.score = self._scorer.score()
                self._novelty = self._surprise(self.score)
                self.inferences += 1
        strength, alerts = self.rules.step(now_s, by_quantity(self._channels, measured))
        stirring = min(strength, 1.0) if strength >= STIRRING_STRENGTH else 0.0
        return Assessment(max(self._novelty, stirring), alerts)

    def fill(self, imputed: Mapping[str, float]) -> None:
        """Mend the last sample for the encoder. The rules never see it: it is no witness."""
        if self._scorer:
            self._scorer.amend(self._row(imputed))

    def _row(self, values: Mapping[str, float]) -> list[float]:
        return [values.get(channel.name, math.nan) for channel in self._channels]

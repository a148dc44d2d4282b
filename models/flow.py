"""Tells the traffic of a crisis from that of any day, by its novelty in the encoder's eyes."""

import math
from random import Random

import numpy as np

from tocsin.models.anomaly import AnomalyWatch
from tocsin.models.calibration import Peaks
from tocsin.models.encoder import Embed
from tocsin.runtime.messages import Channel

STEP_MIN = 5  # So that the scorer's warm-up spans a whole day, with its rush hours.
HOLD_S = 1800.0
CHANNELS = (Channel("inflow"), Channel("outflow"))


class FlowWatch:
    def __init__(self, embed: Embed | None, random: Random, peaks: Peaks | None = None) -> None:
        self.novelty = AnomalyWatch(CHANNELS, 1.0, embed, random, peaks)
        self._minutes: list[tuple[float, float]] = []
        self._crisis_until_s = -math.inf

    def step(self, now_s: float, entered: float, left: float) -> bool:
        """Take one minute's counts, and say whether this is a crisis."""
        self._minutes.append((entered, left))
        if len(self._minutes) == STEP_MIN:
            # The root makes the noise of counting the same by day and by night.
            self.novelty.scan([now_s], np.sqrt(np.mean(self._minutes, axis=0, keepdims=True)))
            self._minutes.clear()
            if self.novelty.interest >= 1:
                self._crisis_until_s = now_s + HOLD_S
        return now_s < self._crisis_until_s

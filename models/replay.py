"""Replay a sensor log through the node's detector."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.models.detector import Detector
from tocsin.models.encoder import load_encoder
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Hazard, Report


class Alert(NamedTuple):
    """One witness's word, so never more than suspected."""

    time_s: float
    hazard: Hazard
    reason: str


@dataclass(frozen=True)
class Replay:
    alerts: list[Alert]  # The first of each episode.
    scores: NDArray[np.float64]  # One for each row of the log, from that row and earlier ones.


def replay(
    log: Log,
    settings: DetectionSettings | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Replay:
    settings = settings or DetectionSettings()
    detector = Detector(log.channels, settings, load_encoder(settings.model), Random(0))
    names = [channel.name for channel in log.channels]
    alerts, scores = [], np.zeros(len(log.times_s))
    last_s = dict.fromkeys(Hazard, -math.inf)
    for row, time_s in enumerate(map(float, log.times_s)):
        cells = zip(names, log.values[row].tolist(), strict=True)
        measured = {name: value for name, value in cells if not math.isnan(value)}
        for report in detector.step(time_s, measured).alerts:
            if time_s - last_s[report.hazard] > Report.lifetime_s:
                alerts.append(Alert(time_s, report.hazard, report.reason))
            last_s[report.hazard] = time_s
        scores[row] = detector.score
        if row % 1000 == 0:
            progress(row / len(scores))
    return Replay(alerts, scores)

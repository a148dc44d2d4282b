"""Embeddings as events: an unusually large movement is named after the shape it is nearest to.

Two encoders may place a window differently, so each name carries its encoder's id.
"""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.models.encoder import Encoder
from tocsin.models.folder import WINDOW

UNUSUAL_SPREADS = 4.0
SPREAD_WEIGHT = 0.02
WINDOWS_BEFORE_TRUSTED = 20
STRIDE = WINDOW // 2

_TIME = np.linspace(-1, 1, WINDOW)
_SHAPES: dict[str, list[NDArray[Any]]] = {
    "steps up": [at < _TIME for at in np.linspace(0, 0.95, 8)],
    "steps down": [at > _TIME for at in np.linspace(0, 0.95, 8)],
    "spikes": [np.exp(-(((_TIME - at) / 0.07) ** 2)) for at in np.linspace(0, 0.85, 12)],
    "dips": [-np.exp(-(((_TIME - at) / 0.07) ** 2)) for at in np.linspace(0, 0.85, 12)],
    "swings": [
        np.sin(rate * _TIME + phase) * (_TIME > 0) for rate in (12, 24) for phase in range(6)
    ],
}


class Shapes:
    def __init__(self, encoder: Encoder) -> None:
        self._embed = encoder.student()
        self._id = encoder.model.manifest.sha256[:8]
        self._shape_of = [shape for shape, windows in _SHAPES.items() for _ in windows]
        self._centres = self._embedded(np.concatenate(list(_SHAPES.values())))
        self._channels: dict[str, _Channel] = {}

    def names(self, subject: str) -> list[str]:
        return [self._name(subject, shape) for shape in _SHAPES]

    def step(self, values: Mapping[str, float]) -> list[str]:
        begun = []
        for subject, value in values.items():
            channel = self._channels.get(subject) or self._channels.setdefault(subject, _Channel())
            if channel.stirs(value):
                likeness = self._centres @ self._embedded(np.array([channel.window]))[0]
                begun.append(self._name(subject, self._shape_of[likeness.argmax()]))
        return begun

    def _name(self, subject: str, shape: str) -> str:
        return f"{subject.replace('_', ' ')} {shape} (encoder {self._id})"

    def _embedded(self, windows: np.ndarray) -> np.ndarray:
        centred = windows - windows.mean(axis=1, keepdims=True)
        return self._embed((centred / centred.std(axis=1, keepdims=True)).astype(np.float32))


class _Channel:
    def __init__(self) -> None:
        self.window: deque[float] = deque(maxlen=WINDOW)
        self._samples = self._windows = 0
        self._usual = 0.0
        self._stirring = False

    def stirs(self, value: float) -> bool:
        """Whether an unusual movement begins with this value."""
        self.window.append(value)
        self._samples += 1
        if self._samples < WINDOW or self._samples % STRIDE:
            return False
        spread, was_stirring = max(self.window) - min(self.window), self._stirring
        self._windows += 1
        trusted = self._windows > WINDOWS_BEFORE_TRUSTED
        self._stirring = trusted and spread > UNUSUAL_SPREADS * self._usual
        self._usual += (spread - self._usual) * max(SPREAD_WEIGHT, 1 / self._windows)
        return self._stirring and not was_stirring

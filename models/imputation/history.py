"""What a node remembers of one quantity, at its own site and around it, to impute from."""

import math
from array import array
from collections.abc import Hashable, Sequence

import numpy as np

from tocsin.models.imputation.field import Array, Field
from tocsin.runtime.geo import Place

STEP_S = 600.0
STEPS = 288
SOURCES_MAX = 13


class History:
    """Two days on an even grid, with the last value that each source gave in each step."""

    def __init__(self) -> None:
        self.places: dict[Hashable, Place] = {}
        self._away_m: dict[Hashable, float] = {}
        self._rows: dict[Hashable, array[float]] = {}  # Rings by step, quick to set singly.
        self._written: dict[Hashable, int] = {}  # The last step that each ring is good for.

    def note(
        self, source: Hashable, place: Place, value: float, now_s: float, holds_s: float = 0.0
    ) -> None:
        """The first source must be the node itself. Past the limit, the farthest makes way."""
        step, until = int(now_s // STEP_S), int((now_s + holds_s) // STEP_S)
        if source not in self._rows and not self._admit(source, place, step):
            return
        ring = self._rows[source]
        for skipped in range(max(self._written[source] + 1, step - STEPS), step):
            ring[skipped % STEPS] = math.nan
        for held in range(step, until + 1):
            ring[held % STEPS] = value
        self._written[source] = until

    def table(self, now_s: float) -> Array:
        """Oldest row first, up to the present step; a column for each of `places`."""
        now = int(now_s // STEP_S)
        steps = np.arange(now - STEPS + 1, now + 1)[:, None]
        written = np.array(list(self._written.values()))
        values = np.column_stack(list(self._rows.values()))[steps[:, 0] % STEPS]
        return np.where((written - STEPS < steps) & (steps <= written), values, np.nan).astype(
            float
        )

    def field(
        self, quantity: str, now_s: float, fires: Sequence[Place], wind: Array | None
    ) -> Field:
        values = self.table(now_s)
        first = int(np.isfinite(values).any(axis=1).argmax())
        recent = None if wind is None else wind[first:]
        burning = [(STEPS - 1 - first, place) for place in fires]
        return Field(values[first:], STEP_S, list(self.places.values()), quantity, recent, burning)

    def _admit(self, source: Hashable, place: Place, step: int) -> bool:
        away_m = next(iter(self.places.values()), place).distance_m(place)
        if len(self.places) >= SOURCES_MAX:
            if max(self._away_m.values()) <= away_m:
                return False
            farthest = max(self._away_m, key=self._away_m.__getitem__)
            for table in (self.places, self._away_m, self._rows, self._written):
                del table[farthest]
        self.places[source], self._away_m[source], self._written[source] = place, away_m, step - 1
        self._rows[source] = array("f", [math.nan]) * STEPS
        return True

"""Square cells of degrees, kept only where something has happened or next to it."""

import numpy as np

from tocsin.agents.drone.routing.graph import Indices
from tocsin.agents.drone.routing.risks import Risk
from tocsin.agents.drone.zones.shapes import Array
from tocsin.runtime.errors import InputError

CELLS_MAX = 100_000
_ROW = 1 << 24  # Apart in keys.
_AROUND = np.array(
    [row * _ROW + column for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]
)


class Grid:
    """Cells are numbered from 0. The last number stands for any cell that is not kept."""

    def __init__(self, cell_deg: float, lat: Array, lon: Array) -> None:
        self.cell_deg = cell_deg
        used = np.unique(self._keys_of(lat, lon))
        self._keys = np.union1d(used, used[:, None] + _AROUND)
        if len(self._keys) > CELLS_MAX:
            raise InputError(
                f"the events spread over more than {CELLS_MAX:,} cells; use larger cells"
            )
        self.elsewhere = len(self._keys)
        self._around = self._find(self._keys[:, None] + _AROUND)

    def __len__(self) -> int:
        return self.elsewhere + 1

    def cells(self, lat: Array, lon: Array) -> Indices:
        return self._find(self._keys_of(lat, lon))

    def cell_of(self, risk: Risk) -> int:
        lat, lon = np.array([[risk.south + risk.north], [risk.west + risk.east]]) / 2
        return int(self.cells(lat, lon)[0])

    def bounds(self, cells: Indices) -> Array:
        """Rows of west, south, east and north."""
        row, column = np.divmod(self._keys[cells] + _ROW // 2, _ROW)
        column -= _ROW // 2
        edges: Array = np.column_stack([column, row, column + 1, row + 1]) * self.cell_deg
        return edges.round(7)

    def neighbours(self, cells: Indices) -> Indices:
        """Eight for each."""
        found = self._around[cells.clip(max=self.elsewhere - 1)]
        return np.where(cells[:, None] == self.elsewhere, self.elsewhere, found)

    def around(self, values: Array) -> Array:
        """For each cell, the mean over its neighbours."""
        return np.append(np.append(values[:-1], 0.0)[self._around].mean(axis=1), 0.0)

    def _keys_of(self, lat: Array, lon: Array) -> Indices:
        # Rounded positions often lie on an edge; they belong to the cell north or east of it.
        row, column = (
            np.floor(degrees / self.cell_deg + 1e-6).astype(int) for degrees in (lat, lon)
        )
        return np.asarray(row * _ROW + column)

    def _find(self, keys: Indices) -> Indices:
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, at, len(self._keys))

"""The sentinel on the real MicroPython interpreter, and a model of what it draws."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common import ROOT, Figure
from tocsin.agents.sentinel.export import BOARDS
from tocsin.agents.sentinel.firmware.lookout import BANK_SIZE
from tocsin.models.folder import Model

sys.path.append(str(ROOT / "tests"))
from sentinel_runs import HOW_TO_GET, LOGS, airs_of, cosines, run_on_board

# Assumptions: the inner loop of interpreted code on a microcontroller, and the BME280.
STEP_S = 10e-6
BME280_W, BME280_READ_S, CHANNELS = 12e-6, 0.02, 3
INTERVAL_S = 120.0


def sentinel_figures(folder: Path) -> Iterator[Figure]:
    if not shutil.which("micropython"):
        print(f"sentinel skipped: {HOW_TO_GET}", file=sys.stderr)
        return
    similar, rows = [], []
    for name in LOGS:
        airs = airs_of(folder / name)
        with tempfile.TemporaryDirectory() as board:
            similar += [*cosines(Path(board), airs, 500)]
            rows += run_on_board(Path(board), "watch.py", airs[:10_000:2])
    yield Figure("sentinel_cosine", min(similar), "real data", at_least=0.99)
    yield Figure("sentinel_heap_kib", max(row[1] for row in rows) / 1024, "measured", at_most=128)
    yield Figure("sentinel_wake_share", np.mean([row[0] for row in rows]), "real data")

    layers = Model.read().int8_layers()
    steps = sum(len(layer.weights) for layer in layers) + BANK_SIZE * (len(layers[-1].biases) + 3)
    busy = (CHANNELS * steps * STEP_S + BME280_READ_S) / INTERVAL_S
    for name, board in BOARDS.items():
        watts = board.asleep_w + busy * board.running_w + BME280_W
        yield Figure(f"sentinel_{name}_mw", 1000 * watts, "datasheet, modelled", at_most=3.2)

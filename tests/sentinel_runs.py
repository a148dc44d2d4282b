"""The exported sentinel on the real MicroPython interpreter, with a microcontroller's heap."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

from tocsin.agents.sentinel.export import export
from tocsin.models.encoder import load_encoder
from tocsin.models.folder import WINDOW, Model
from tocsin.runtime.logs import read_log
from tocsin.runtime.messages import Mode, by_quantity

ON_BOARD = Path(__file__).with_name("on_board")
HOW_TO_GET = (
    "needs MicroPython: micromamba create -p DIR -c conda-forge micropython, DIR/bin on PATH"
)
LOGS = ("exports/aeroqual_aqy_wildfire_2018.csv", "purpleair_minute/seattle_2018_smoke.csv.gz")


def run_on_board(folder, script, inputs=()):
    """Give a script a line of JSON for each input, and return the lines of JSON that it prints."""
    export(Model.read(), folder)
    shutil.copytree(ON_BOARD, folder, dirs_exist_ok=True)
    result = subprocess.run(
        ["micropython", "-X", "heapsize=128k", script],
        cwd=folder,
        input="".join(json.dumps(item) + "\n" for item in inputs),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-300:] + result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def airs_of(path):
    log = read_log(path)
    names = [channel.name for channel in log.channels]
    rows = (
        {n: v for n, v in zip(names, row, strict=True) if v == v} for row in log.values.tolist()
    )
    return [air for row in rows if "pm25" in (air := by_quantity(log.channels, row))]


def cosines(folder, airs, windows_each):
    """Between MicroPython and onnxruntime, on windows of each channel spread over the log."""
    windows = []
    for name in airs[0]:
        series = np.array([air[name] for air in airs if name in air])
        for start in np.linspace(0, len(series) - WINDOW, windows_each).astype(int):
            window = series[start : start + WINDOW]
            windows.append((window - window.mean()) / (window.std() + 1e-6))
    theirs = load_encoder().student(Mode.ULTRA_LOW)(np.array(windows, np.float32))
    ours = run_on_board(folder, "embed.py", np.array(windows).tolist())
    return (np.array(ours) * theirs).sum(axis=1)

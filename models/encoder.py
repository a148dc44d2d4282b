"""The students, run by onnxruntime: windows of one channel in, their shapes out."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.models.folder import SHIPPED, WINDOW, Model
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Mode

type Floats = NDArray[np.float32]
type Embed = Callable[[Floats], Floats]  # Unit vectors, one for each row of standardised windows.


class Encoder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._students: dict[Mode, Embed] = {}

    def student(self, mode: Mode = Mode.NORMAL) -> Embed:
        """Loaded on first use. Raises `InputError` if it does not run as its manifest says."""
        if mode not in self._students:
            try:
                session = _session(self.model.graphs[mode])
                shape = session.run(["y"], {"x": np.eye(2, WINDOW, dtype=np.float32)})[0].shape
            except Exception as error:  # onnxruntime's errors share no base class.
                raise InputError(f"the {mode} student does not run: {error}") from None
            if shape != (2, self.model.manifest.dimensions):
                raise InputError(f"the {mode} student does not give what its manifest says")
            self._students[mode] = lambda windows: session.run(["y"], {"x": windows})[0]
        return self._students[mode]


@lru_cache(maxsize=4)  # The nodes of a simulation share their sessions.
def _session(graph: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; the API switch comes too late.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # More threads spin after each run, at 100 times the cost.
    options.enable_cpu_mem_arena = False
    # On so small a graph the optimiser gains nothing, and its code stays in memory.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def load_encoder(folder: Path | None = None) -> Encoder:
    return Encoder(Model.read(folder)) if folder else _shipped()


@lru_cache(maxsize=1)
def _shipped() -> Encoder:
    return Encoder(Model.read(SHIPPED))

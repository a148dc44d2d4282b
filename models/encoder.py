"""The student encoder, run by onnxruntime: a window of one channel in, its shape out."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.errors import InputError

SHIPPED = Path(__file__).parent / "weights"
MANIFEST_NAME = "model.json"
STUDENT_NAME = "student.onnx"

Floats = NDArray[np.float32]


class Manifest(msgspec.Struct, frozen=True):
    version: Literal[1]
    window: int
    dimensions: int
    sha256: str
    scores: dict[str, float]


class Encoder:
    def __init__(self, folder: Path) -> None:
        try:
            manifest = msgspec.json.decode((folder / MANIFEST_NAME).read_bytes(), type=Manifest)
            graph = (folder / STUDENT_NAME).read_bytes()
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{folder}: not a usable model folder: {error}") from None
        if hashlib.sha256(graph).hexdigest() != manifest.sha256:
            raise InputError(f"{folder / STUDENT_NAME}: does not match its checksum; copy it again")
        self.manifest = manifest

        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; the API switch comes too late.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More threads spin after each run, at 100 times the cost.
        options.enable_cpu_mem_arena = False
        # On so small a graph the optimiser gains nothing, and its code stays in memory.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, windows: Floats) -> Floats:
        """Unit vectors, one for each row of standardised `windows`."""
        embeddings: Floats = self._session.run(["embedding"], {"window": windows})[0]
        return embeddings


@lru_cache(maxsize=4)  # The nodes of a simulation share one session.
def load_encoder(folder: Path | None = None) -> Encoder:
    return Encoder(folder or SHIPPED)

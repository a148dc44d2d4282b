"""A model folder: one student for each inference mode, and a manifest that vouches for them.

A student is a stack of dense layers, with ReLU between them. It takes `WINDOW` samples less their
mean and over their deviation, and its output is scaled to length 1. Nothing here needs numpy.
"""

import hashlib
from array import array
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes
from tocsin.runtime.messages import Mode

SHIPPED = Path(__file__).parent / "weights"
MANIFEST_NAME = "model.json"
STUDENT_NAMES = {Mode.NORMAL: "fp32.onnx", Mode.LOW: "fp16.onnx", Mode.ULTRA_LOW: "int8.onnx"}
FILE_MAX_BYTES = 2_000_000

WINDOW = 16
SCALES = (1, 2, 4, 8)  # A student sees each channel so often, as means of this many samples.


class Inputs(msgspec.Struct, frozen=True):
    window: int = WINDOW
    scales: tuple[int, ...] = SCALES
    trained_on: tuple[str, ...] = ()


class StoredLayer(msgspec.Struct, frozen=True):
    """Where a layer lies in the int8 file, so that it can be read without ONNX."""

    inputs: int
    outputs: int
    scale: float
    weights_at: int
    biases_at: int


class Manifest(msgspec.Struct, frozen=True):
    version: Literal[1]
    inputs: Inputs
    dimensions: int
    int8_layers: tuple[StoredLayer, ...]
    scores: dict[str, float]
    sha256: str = ""  # Of the other fields and the students.


class Layer(NamedTuple):
    """Output i is `biases[i] + scale * sum(weights[i * inputs + j] * x[j])`."""

    inputs: int
    weights: array[int]
    scale: float
    biases: array[float]


class Model(msgspec.Struct, frozen=True):
    """A folder in memory. `read` and `unpack` return only what has passed every check."""

    manifest: Manifest
    graphs: dict[Mode, bytes]

    @classmethod
    def sealed(cls, manifest: Manifest, graphs: dict[Mode, bytes]) -> Self:
        return cls(msgspec.structs.replace(manifest, sha256=_checksum(manifest, graphs)), graphs)

    @classmethod
    def read(cls, folder: Path | str = SHIPPED) -> Self:
        folder = Path(folder)
        try:
            manifest = msgspec.json.decode(_read(folder / MANIFEST_NAME), type=Manifest)
            graphs = {mode: _read(folder / name) for mode, name in STUDENT_NAMES.items()}
        except (InputError, ValueError, RecursionError) as error:
            why = "upgrade Tocsin to read its version" if "`$.version`" in str(error) else error
            raise InputError(f"{folder}: not a usable model folder: {why}") from None
        return cls(manifest, graphs)._checked(str(folder))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        try:
            return msgspec.msgpack.decode(packed, type=cls)._checked("model")
        except (ValueError, RecursionError) as error:
            raise InputError(f"not a usable model: {error}") from None

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def write(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for mode, graph in self.graphs.items():
            (folder / STUDENT_NAMES[mode]).write_bytes(graph)
        text = msgspec.json.format(msgspec.json.encode(self.manifest))
        (folder / MANIFEST_NAME).write_bytes(text + b"\n")

    def int8_layers(self) -> list[Layer]:
        graph = self.graphs[Mode.ULTRA_LOW]
        return [
            Layer(
                at.inputs,
                array("b", graph[at.weights_at :][: at.inputs * at.outputs]),
                at.scale,
                array("f", graph[at.biases_at :][: 4 * at.outputs]),
            )
            for at in self.manifest.int8_layers
        ]

    def _checked(self, where: str) -> Self:
        if _checksum(self.manifest, self.graphs) != self.manifest.sha256:
            raise InputError(f"{where}: does not match its checksum; copy the whole folder again")
        inputs = self.manifest.inputs
        if (inputs.window, inputs.scales, len(self.graphs)) != (WINDOW, SCALES, len(Mode)):
            raise InputError(
                f"{where}: takes {inputs.window} samples at scales {inputs.scales}, where the "
                f"detector gives {WINDOW} at {SCALES}; train it again with this Tocsin"
            )
        return self


def _read(path: Path) -> bytes:
    return read_bytes(path, FILE_MAX_BYTES, "a model's file")


def _checksum(manifest: Manifest, graphs: dict[Mode, bytes]) -> str:
    fields = msgspec.json.encode(msgspec.structs.replace(manifest, sha256=""))
    return hashlib.sha256(b"".join([fields, *(graphs.get(mode, b"") for mode in Mode)])).hexdigest()

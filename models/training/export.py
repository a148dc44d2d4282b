"""Write students as ONNX. By hand, because an exporter's names and metadata outweigh a layer."""

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tocsin.models.folder import WINDOW, Inputs, Manifest, Model, StoredLayer
from tocsin.models.training.networks import DIMENSIONS, Student
from tocsin.runtime.messages import Mode

OPSET, IR_VERSION = 17, 8


def export(students: dict[Mode, Student], inputs: Inputs, scores: dict[str, float]) -> Model:
    graphs = {mode: _graph(student, mode) for mode, student in students.items()}
    smallest, layers = graphs[Mode.ULTRA_LOW], []
    for dense in students[Mode.ULTRA_LOW].dense:
        weights, scale = _quantised(dense.weight.detach().numpy())
        places = (smallest.index(a.tobytes()) for a in (weights, dense.bias.detach().numpy()))
        layers.append(StoredLayer(dense.in_features, dense.out_features, float(scale), *places))
    return Model.sealed(Manifest(1, inputs, DIMENSIONS, tuple(layers), scores), graphs)


def _quantised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = np.array(np.abs(weights).max() / 127, np.float32)
    return np.round(weights / scale).astype(np.int8), scale


def _graph(student: Student, mode: Mode) -> bytes:
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def constant(values: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(values, f"c{len(constants)}"))
        return constants[-1].name

    def apply(operator: str, *operands: str, **attributes: int) -> str:
        nodes.append(helper.make_node(operator, operands, [f"n{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return str(nodes[-1].output[0])

    # Only the weights are narrow: at this size, narrow arithmetic is no faster.
    hidden = "x"
    for dense in student.dense:
        values = dense.weight.detach().numpy()
        if mode is Mode.ULTRA_LOW:
            weights = apply("DequantizeLinear", *map(constant, _quantised(values)))
        elif mode is Mode.LOW:
            weights = apply("Cast", constant(values.astype(np.float16)), to=TensorProto.FLOAT)
        else:
            weights = constant(values)
        active = hidden if hidden == "x" else apply("Relu", hidden)
        hidden = apply("Gemm", active, weights, constant(dense.bias.detach().numpy()), transB=1)
    nodes.append(helper.make_node("LpNormalization", [hidden], ["y"]))

    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])
        for name, width in (("x", WINDOW), ("y", DIMENSIONS))
    )
    graph = helper.make_graph(nodes, "student", [x], [y], constants)
    opsets = [helper.make_opsetid("", OPSET)]
    return bytes(
        helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
    )

"""Stores an ONNX graph's large weights as integers, and multiplies by them as integers.

A weight keeps its name and layout, and `NAME.scale` holds each output channel's step.
"""

import numpy as np
import onnx
from onnx import TensorProto
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from thyroseg.bundle.weights import SCALE
from thyroseg.export.matrix_products import MatrixProducts, Product

# Seven bits: with eight, the products overflow on CPUs that have AVX2 and no VNNI.
LEVELS = 63
# Smaller kernels save little, and depthwise ones and stems lose the most by rounding.
MIN_INPUTS, MIN_VALUES = 64, 2**15
# A small linear layer runs on many pixels, so it is worth rounding for speed alone.
MIN_LINEAR_VALUES = 2**12


def quantise(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    rounded = _round_weights(model.graph)
    nodes = [node for name in rounded for node in _as_floats(name)]
    products = MatrixProducts(model.graph, rounded)
    for node in model.graph.node:
        if product := products.of(node):
            nodes += [*product.before, *_integer_product(product), *product.after]
        else:
            node.input[:] = [f"{name}.floats" if name in rounded else name for name in node.input]
            nodes.append(node)
    used = _leading_to(nodes, model.graph.output[0].name)
    model.graph.ClearField("node")
    model.graph.node.extend(used)
    model.graph.ClearField("value_info")
    return model.SerializeToString()


def _round_weights(graph: onnx.GraphProto) -> list[str]:
    scales = {}
    for tensor in graph.initializer:
        values = to_array(tensor)
        if tensor.name.endswith(".weight") and _is_worth_rounding(values):
            largest = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True)
            scale = np.where(largest > 0, largest / LEVELS, 1).astype(np.float32)
            tensor.CopyFrom(from_array(np.rint(values / scale).astype(np.int8), tensor.name))
            scales[tensor.name] = scale
    graph.initializer.extend(from_array(scale, name + SCALE) for name, scale in scales.items())
    return list(scales)


def _is_worth_rounding(weight: np.ndarray) -> bool:
    if weight.ndim == 2:
        return weight.size >= MIN_LINEAR_VALUES
    return weight.size >= MIN_VALUES and weight[0].size >= MIN_INPUTS


def _as_floats(weight: str) -> list[onnx.NodeProto]:
    """onnxruntime computes these once, when it loads the graph."""
    return [
        make_node("Cast", [weight], [f"{weight}.cast"], to=TensorProto.FLOAT),
        make_node("Mul", [f"{weight}.cast", weight + SCALE], [f"{weight}.floats"]),
    ]


def _integer_product(product: Product) -> list[onnx.NodeProto]:
    """In the form that onnxruntime fuses into one kernel."""
    rounded, step, zero, scale, sums, floats, steps = (
        f"{product.result}.{part}"
        for part in ("rounded", "step", "zero", "scale", "sums", "floats", "steps")
    )
    return [
        make_node("DynamicQuantizeLinear", [product.features], [rounded, step, zero]),
        make_node("Squeeze", [product.weight + SCALE], [scale]),
        make_node("MatMulInteger", [rounded, product.matrix, zero], [sums]),
        make_node("Cast", [sums], [floats], to=TensorProto.FLOAT),
        make_node("Mul", [step, scale], [steps]),
        make_node("Mul", [floats, steps], [product.result]),
    ]


def _leading_to(nodes: list[onnx.NodeProto], output: str) -> list[onnx.NodeProto]:
    needed, kept = {output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1]

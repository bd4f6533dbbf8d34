"""Finds the nodes of an ONNX graph that are a product with a weight, however they are written."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import onnx
from onnx.helper import get_attribute_value, make_node

CHANNELS_LAST, CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


class Product(NamedTuple):
    """`before` makes `features` and `matrix`. `after` makes the node's output of `result`."""

    weight: str
    features: str
    matrix: str
    result: str
    before: Sequence[onnx.NodeProto]
    after: Sequence[onnx.NodeProto] = ()


class MatrixProducts:
    def __init__(self, graph: onnx.GraphProto, weights: Collection[str]) -> None:
        self.kernels = {each.name: each.dims for each in graph.initializer if each.name in weights}
        self.shapes = {
            each.name: [side.dim_value for side in each.type.tensor_type.shape.dim]
            for each in graph.value_info
        }
        # torch exports a linear layer as a product with its transposed weight.
        self.transposed = {
            node.output[0]: node.input[0]
            for node in graph.node
            if node.op_type == "Transpose" and node.input[0] in weights
        }

    def of(self, node: onnx.NodeProto) -> Product | None:
        if node.op_type == "MatMul" and (weight := self.transposed.get(node.input[1])):
            matrix = f"{node.output[0]}.matrix"
            transpose = make_node("Transpose", [weight], [matrix])
            return Product(weight, node.input[0], matrix, node.output[0], [transpose])
        if node.op_type == "Conv" and self._takes_whole_patches(node):
            return self._of_patches(node)
        return None

    def _takes_whole_patches(self, node: onnx.NodeProto) -> bool:
        """As ConvNeXt's halving layers do. onnxruntime's integer convolution is slow."""
        if node.input[1] not in self.kernels or node.input[0] not in self.shapes:
            return False
        options = {each.name: get_attribute_value(each) for each in node.attribute}
        kernel, sides = self.kernels[node.input[1]][2:], self.shapes[node.input[0]][2:]
        return (
            kernel == options["strides"] == [2, 2]
            and (options["group"], options["dilations"], any(options["pads"])) == (1, [1, 1], False)
            and not any(side % 2 for side in sides)
        )

    def _of_patches(self, node: onnx.NodeProto) -> Product:
        (given, weight, *bias), (output,) = node.input, node.output
        batch, channels, height, width = self.shapes[given]
        before: list[onnx.NodeProto] = []

        def then(operator: str, source: str, numbers: list[int]) -> str:
            name = f"{output}.{len(before)}"
            if operator == "Transpose":
                before.append(make_node(operator, [source], [name], perm=numbers))
            else:
                before.append(make_node("Constant", [], [f"{name}.shape"], value_ints=numbers))
                before.append(make_node(operator, [source, f"{name}.shape"], [name]))
            return name

        # Each patch becomes a row of (y, x, channel), and each kernel a column in that order.
        pixels = then("Transpose", given, CHANNELS_LAST)
        pairs = then("Reshape", pixels, [batch * height // 2, 2, width // 2, 2 * channels])
        patches = then("Transpose", pairs, [0, 2, 1, 3])
        rows = then("Reshape", patches, [batch, height // 2, width // 2, 4 * channels])
        matrix = then("Reshape", then("Transpose", weight, [2, 3, 1, 0]), [4 * channels, -1])
        after = [
            make_node(
                "Add" if bias else "Identity", [f"{output}.product", *bias], [f"{output}.sum"]
            ),
            make_node("Transpose", [f"{output}.sum"], [output], perm=CHANNELS_FIRST),
        ]
        return Product(weight, rows, matrix, f"{output}.product", before, after)

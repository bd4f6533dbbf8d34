"""A trained model as an ONNX graph."""

import logging
import warnings

import onnx
import torch
from torch import nn

OPSET = 20  # The first with a GELU operator.


def to_onnx(model: nn.Module, size: int) -> bytes:
    """The graph takes `grey` and gives `probability`, both (1, 1, size, size) float32."""
    for library in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter's own deprecations.
        program = torch.onnx.export(
            model.eval(),
            (torch.zeros(1, 1, size, size),),
            input_names=["grey"],
            output_names=["probability"],
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        _optimise_around_weights(program, model)
    proto: onnx.ModelProto = program.model_proto
    graph = proto.graph
    _unblock_single_maps(graph)
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    return proto.SerializeToString()


def _unblock_single_maps(graph: onnx.GraphProto) -> None:
    """onnxruntime pads a convolution's channels to 16, and would enlarge all 16 for one map.

    The maximum of one input changes nothing, and makes it drop the padding first.
    """
    channels = {each.name: each.type.tensor_type.shape.dim[1:2] for each in graph.value_info}
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Resize" and [
            each.dim_value for each in channels.get(node.input[0], ())
        ] == [1]:
            padded, node.input[0] = node.input[0], f"{node.output[0]}.unblocked"
            graph.node.insert(index, onnx.helper.make_node("Max", [padded], [node.input[0]]))


def _optimise_around_weights(program: torch.onnx.ONNXProgram, model: nn.Module) -> None:
    """Each weight keeps its name and value, so the bundle can be fine-tuned without a second copy.

    The optimiser leaves a graph's inputs alone; onnxruntime folds them when it loads the graph.
    """
    graph = program.model.graph
    weights = [
        graph.initializers[name] for name in model.state_dict() if name in graph.initializers
    ]
    graph.inputs.extend(weights)
    program.optimize()
    del graph.inputs[1:]

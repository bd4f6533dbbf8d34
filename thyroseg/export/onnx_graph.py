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

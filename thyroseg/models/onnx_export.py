"""A trained model as an ONNX graph."""

import logging
import warnings

import onnx
import torch
from torch import nn

OPSET = 20  # The first with a GELU operator.


def to_onnx(model: nn.Module, size: int) -> bytes:
    """The graph takes `grey` and gives `probability`, both (1, 1, size, size) float32."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter's own deprecations.
        program = torch.onnx.export(
            model.eval(),
            (torch.zeros(1, 1, size, size),),
            input_names=["grey"],
            output_names=["probability"],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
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

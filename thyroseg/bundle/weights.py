"""A network's weights, read back from its ONNX graph."""

import numpy as np
import onnx
from onnx.numpy_helper import to_array

# A quantised weight NAME has its step for each output channel in NAME.scale.
SCALE = ".scale"
SEGMENTER = "segmenter."


def read_float_constants(graph: bytes) -> dict[str, np.ndarray]:
    """Gives the graph's weights by their names, quantised or not."""
    stored = {t.name: to_array(t) for t in onnx.load_from_string(graph).graph.initializer}
    quantised = {name for name, values in stored.items() if values.dtype == np.int8}
    for name in quantised:
        stored[name] = stored[name] * stored.pop(name + SCALE)
    return stored


def read_segmenter_weights(graph: bytes) -> dict[str, np.ndarray]:
    """Gives the weights under the names of the torch model's state."""
    return {
        name.removeprefix(SEGMENTER): values
        for name, values in read_float_constants(graph).items()
        if name.startswith(SEGMENTER)
    }

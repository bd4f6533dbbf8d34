"""One ONNX graph, running on onnxruntime."""

import os

import numpy as np

from thyroseg.bundle.archive import Bundle

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when the library loads.
import onnxruntime

FATAL_ONLY = 4


class Graph:
    """Safe to share between threads."""

    def __init__(self, bundle: Bundle) -> None:
        self.image_size = bundle.description.preprocessing.image_size
        self.threshold = bundle.description.threshold
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Scans run side by side, which uses the cores better than splitting one.
        options.intra_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            bundle.graph, options, providers=["CPUExecutionProvider"]
        )

    def probability(self, pixels: np.ndarray) -> np.ndarray:
        """(S, S) uint8 to (S, S) float32."""
        (output,) = self._session.run(None, {"grey": pixels[None, None] / np.float32(255)})
        return np.asarray(output)[0, 0]

    def fits_its_description(self) -> bool:
        shape = [1, 1, self.image_size, self.image_size]
        ends = (*self._session.get_inputs(), *self._session.get_outputs())
        return [(end.name, end.shape) for end in ends] == [("grey", shape), ("probability", shape)]

"""A bundle's graph, running on onnxruntime."""

import os

import numpy as np

from thyroseg.bundle.archive import Bundle, DamagedBundle, bundle_path, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.scans.box import Box
from thyroseg.scans.grid import Segmentation, to_mask, to_model_input

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when the library loads.
import onnxruntime

FATAL_ONLY = 4


class Model:
    """A loaded model. Safe to share between threads."""

    def __init__(self, bundle: Bundle, name: str = "") -> None:
        self.name, self.description = name, bundle.description
        self.image_size = bundle.description.preprocessing.image_size
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Scans run side by side, which uses the cores better than splitting one.
        options.intra_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            bundle.graph, options, providers=["CPUExecutionProvider"]
        )

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    def probability(self, pixels: np.ndarray) -> np.ndarray:
        """(S, S) uint8 to (S, S) float32."""
        (output,) = self._session.run(None, {"grey": pixels[None, None] / np.float32(255)})
        return np.asarray(output)[0, 0]

    def segment(self, grey: np.ndarray, scan_area: Box) -> Segmentation:
        source = to_model_input(grey, self.image_size, scan_area)
        threshold, min_area = self.description.threshold, self.description.min_area
        return to_mask(self.probability(source.pixels), source, threshold, min_area)

    def fits_its_description(self) -> bool:
        shape = [1, 1, self.image_size, self.image_size]
        ends = (*self._session.get_inputs(), *self._session.get_outputs())
        return [(end.name, end.shape) for end in ends] == [("grey", shape), ("probability", shape)]


def load_model(model: str | os.PathLike[str] = "accurate") -> Model:
    """Loads "accurate", "fast" or the bundle at a path, to give to `predict` many times."""
    path = bundle_path(model)
    bundle = read_bundle(path)
    try:
        # Every run exports under one file name, so the content tells them apart.
        loaded = Model(bundle, f"{path.stem}@{bundle.sha256[:8]}")
    except Exception:  # onnxruntime's errors share no base class.
        raise DamagedBundle(path) from None
    if not loaded.fits_its_description():
        raise UserError(f"{path} is damaged: its graph does not fit its description")
    return loaded

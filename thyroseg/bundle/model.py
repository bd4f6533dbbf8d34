"""A loaded bundle: from a part of a frame to its mask."""

import os
from itertools import combinations
from os import PathLike
from statistics import fmean

import cv2
import numpy as np

from thyroseg.bundle.archive import Bundle, DamagedBundle, bundle_path, read_bundle
from thyroseg.common.errors import FAULTS, UserError, describe_fault
from thyroseg.scan_area.grid import (
    ProbabilityMap,
    Segmentation,
    to_boxed_input,
    to_mask,
    to_model_input,
)
from thyroseg.scans.box import Box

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


class Model:
    """A loaded model, or an ensemble of them. Safe to share between threads."""

    def __init__(self, bundle: Bundle, name: str = "") -> None:
        self.name, self.description, self.trained_on = name, bundle.description, bundle.trained_on
        self.image_size = bundle.description.preprocessing.image_size
        self.graphs = [Graph(each) for each in bundle.members or [bundle]]

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    def segment(self, grey: np.ndarray, box: Box) -> Segmentation:
        """Outlines the nodules in `box`: the scan area, or for a boxed model the box around one."""
        return self.cut(self.map(grey, box))

    def map(self, grey: np.ndarray, box: Box) -> ProbabilityMap:
        """Runs the network, or each of an ensemble's, on that part of the frame."""
        description = self.description
        sources = [
            (to_boxed_input if description.is_boxed else to_model_input)(grey, each.image_size, box)
            for each in self.graphs
        ]
        maps = [
            graph.probability(source.pixels)
            for graph, source in zip(self.graphs, sources, strict=True)
        ]
        if len(maps) == 1:
            return ProbabilityMap(maps[0], sources[0])
        maps = [cv2.resize(each, (self.image_size, self.image_size)) for each in maps]
        return ProbabilityMap(np.mean(maps, 0), sources[0], self._agreement(maps))

    def cut(self, probabilities: ProbabilityMap) -> Segmentation:
        """Makes a mask of a map, by the settings that the model was scored with."""
        threshold, min_area = self.description.threshold, self.description.min_area
        return to_mask(probabilities.on_model_grid, probabilities.source, threshold, min_area)

    def _agreement(self, maps: list[np.ndarray]) -> float:
        masks = [each > graph.threshold for each, graph in zip(maps, self.graphs, strict=True)]
        # With a speck's area added, two masks that hold no more than specks agree.
        speck = max(self.description.min_area * maps[0].size, 1)
        return fmean(
            (2 * np.count_nonzero(one & other) + speck)
            / (np.count_nonzero(one) + np.count_nonzero(other) + speck)
            for one, other in combinations(masks, 2)
        )


def load_model(model: str | PathLike[str] = "accurate") -> Model:
    """Loads "accurate", "fast", "boxed" or the bundle at a path, for many calls of `predict`."""
    path = bundle_path(model)
    bundle = read_bundle(path)
    try:
        # Every run exports under one file name, so the content tells them apart.
        loaded = Model(bundle, f"{path.stem}@{bundle.sha256[:8]}")
    except FAULTS as fault:
        raise UserError(f"{path}: {describe_fault(fault)}") from None
    except Exception:  # onnxruntime's errors share no base class.
        raise DamagedBundle(path) from None
    if not all(graph.fits_its_description() for graph in loaded.graphs):
        raise UserError(f"{path} is damaged: its graph does not fit its description")
    return loaded


def require_whole_scan_model(model: Model) -> Model:
    if model.description.is_boxed:
        raise UserError(f"{model.name} outlines a nodule only in a box; choose accurate or fast")
    return model


def require_boxed_model(model: Model) -> Model:
    if not model.description.is_boxed:
        raise UserError(f"{model.name} takes no box; choose boxed, or a bundle of that recipe")
    return model

"""One frame through a bundle."""

from dataclasses import dataclass

import numpy as np

from thyroseg.inference.bundle import Bundle
from thyroseg.inference.measurement import Nodule, measure
from thyroseg.scans.area import ScanArea
from thyroseg.scans.frame import Box, Frame, Spacing
from thyroseg.scans.grid import to_mask, to_model_input


@dataclass(frozen=True)
class Prediction:
    frame: Frame
    area: ScanArea | None
    box: Box
    """The part of the frame that the model saw."""
    mask: np.ndarray
    nodules: list[Nodule]


def predict_frame(bundle: Bundle, frame: Frame, spacing: Spacing | None = None) -> Prediction:
    description = bundle.description
    source = to_model_input(frame.grey, description.preprocessing.image_size)
    result = to_mask(
        bundle.probability(source.pixels), source, description.threshold, description.min_area
    )
    return Prediction(frame, source.area, source.box, result.mask, measure(result, frame, spacing))

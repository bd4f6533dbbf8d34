"""To and from the model's square grid. Training, evaluation and prediction all come this way."""

from dataclasses import dataclass

import cv2
import numpy as np

from thyroseg.scans.area import ScanArea, find_scan_area
from thyroseg.scans.box import Box
from thyroseg.scans.resizing import resize_to_square


@dataclass(frozen=True)
class ModelInput:
    pixels: np.ndarray
    """(size, size) uint8."""
    area: ScanArea | None
    frame_shape: tuple[int, ...]

    @property
    def box(self) -> Box:
        return self.area.box if self.area else Box(0, 0, self.frame_shape[1], self.frame_shape[0])


@dataclass(frozen=True)
class Segmentation:
    mask: np.ndarray
    """On the frame's own grid."""
    on_model_grid: np.ndarray
    box: Box | None
    """The part of the frame that the model saw."""

    @property
    def probability(self) -> np.ndarray:
        """On the frame's own grid. Made when asked for, as a long loop's would fill the memory."""
        full = np.zeros(self.mask.shape, np.float32)
        if self.box:
            self.box.of(full)[:] = _stretched_to(self.box, self.on_model_grid)
        return full


def to_model_input(grey: np.ndarray, size: int, box: Box | None = None) -> ModelInput:
    """`box` is the scan area, where an earlier stage has found it."""
    area = ScanArea.filling(box) if box else find_scan_area(grey)
    return ModelInput(resize_to_square(area.box.of(grey) if area else grey, size), area, grey.shape)


def to_mask(
    probability: np.ndarray, source: ModelInput, threshold: float, min_area: float
) -> Segmentation:
    """Resizes, then thresholds, then drops specks under `min_area` of the scan area."""
    mask = np.zeros(source.frame_shape, bool)
    if not source.area:
        return Segmentation(mask, probability, None)
    inside = _stretched_to(source.box, probability)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((inside > threshold).view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= min_area * inside.size
    kept[0] = False
    source.box.of(mask)[:] = kept[np.asarray(labels, np.int32)]
    return Segmentation(mask, probability, source.box)


def _stretched_to(box: Box, probability: np.ndarray) -> np.ndarray:
    return cv2.resize(probability, (box.width, box.height), interpolation=cv2.INTER_LINEAR)

"""To and from the model's square grid. Training, evaluation and prediction all come this way."""

from dataclasses import dataclass

import cv2
import numpy as np

from thyroseg.scans.area import ScanArea, find_scan_area
from thyroseg.scans.frame import Box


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
    """Both on the frame's own grid."""

    mask: np.ndarray
    probability: np.ndarray


def to_model_input(grey: np.ndarray, size: int, box: Box | None = None) -> ModelInput:
    """`box` is the scan area, where an earlier stage has found it."""
    area = ScanArea.filling(box) if box else find_scan_area(grey)
    return ModelInput(resize_to_square(area.box.of(grey) if area else grey, size), area, grey.shape)


def to_mask(
    probability: np.ndarray, source: ModelInput, threshold: float, min_area: float
) -> Segmentation:
    """Resizes, then thresholds, then drops specks under `min_area` of the scan area."""
    full = np.zeros(source.frame_shape, np.float32)
    mask = np.zeros(source.frame_shape, bool)
    if source.area:
        box = source.area.box
        inside = cv2.resize(probability, (box.width, box.height), interpolation=cv2.INTER_LINEAR)
        _, labels, stats, _ = cv2.connectedComponentsWithStats((inside > threshold).view(np.uint8))
        kept = stats[:, cv2.CC_STAT_AREA] >= min_area * inside.size
        kept[0] = False
        box.of(full)[:] = inside
        box.of(mask)[:] = kept[np.asarray(labels, np.int32)]
    return Segmentation(mask, full)


def resize_to_square(pixels: np.ndarray, size: int) -> np.ndarray:
    """One axis at a time: averaging where it shrinks, so speckle does not alias, else bilinear."""
    height, width = pixels.shape
    for target, shrinks in (((size, height), width > size), ((size, size), height > size)):
        pixels = cv2.resize(
            pixels, target, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
    return pixels

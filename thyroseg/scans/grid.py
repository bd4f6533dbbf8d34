"""To and from the model's square grid. Training, evaluation and prediction all come this way."""

from dataclasses import dataclass

import cv2
import numpy as np

from thyroseg.scans.area import ScanArea, find_scan_area
from thyroseg.scans.box import Box
from thyroseg.scans.prompt import cut_out, window_around
from thyroseg.scans.resizing import resize_to_square


@dataclass(frozen=True)
class ModelInput:
    pixels: np.ndarray
    """(size, size) uint8."""
    area: ScanArea | None
    frame_shape: tuple[int, ...]
    is_boxed: bool = False
    """Whether the area is the window around one nodule, which may reach past the frame."""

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
    agreement: float | None = None
    """Of an ensemble: the mean Dice between each two of its members."""

    @property
    def probability(self) -> np.ndarray:
        """On the frame's own grid. Made when asked for, as a long loop's would fill the memory."""
        whole = Box.covering(self.mask)
        if not self.box:
            return np.zeros(self.mask.shape, np.float32)
        return _part_of(_stretched_to(self.box, self.on_model_grid), self.box, whole)


def to_model_input(grey: np.ndarray, size: int, box: Box | None = None) -> ModelInput:
    """`box` is the scan area, where an earlier stage has found it."""
    area = ScanArea.filling(box) if box else find_scan_area(grey)
    return ModelInput(resize_to_square(area.box.of(grey) if area else grey, size), area, grey.shape)


def to_boxed_input(grey: np.ndarray, size: int, drawn: Box) -> ModelInput:
    window = window_around(drawn)
    pixels = resize_to_square(cut_out(grey, window), size)
    return ModelInput(pixels, ScanArea.filling(window), grey.shape, is_boxed=True)


def to_mask(
    probability: np.ndarray, source: ModelInput, threshold: float, min_area: float
) -> Segmentation:
    """Resizes, then thresholds, then drops specks under `min_area` of the scan area.

    A box holds one nodule, so there only the largest patch stays.
    """
    mask = np.zeros(source.frame_shape, bool)
    if not source.area:
        return Segmentation(mask, probability, None)
    shown = source.box.overlap(Box.covering(mask))
    inside = _part_of(_stretched_to(source.box, probability) > threshold, source.box, shown)
    if (marked := Box.bounding(inside)).area:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(marked.of(inside).view(np.uint8))
        areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
        kept = areas >= max(min_area * inside.size, 1)
        if source.is_boxed:
            kept &= np.arange(len(areas)) == areas.argmax()
        marked.of(shown.of(mask))[:] = kept.take(np.asarray(labels, np.int32))
    return Segmentation(mask, probability, source.box)


def _part_of(pixels: np.ndarray, place: Box, wanted: Box) -> np.ndarray:
    """`pixels` fill `place`. Both boxes are in the frame."""
    return pixels if wanted == place else cut_out(pixels, wanted.moved(-place.left, -place.top))


def _stretched_to(box: Box, probability: np.ndarray) -> np.ndarray:
    return cv2.resize(probability, (box.width, box.height), interpolation=cv2.INTER_LINEAR)

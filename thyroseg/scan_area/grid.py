"""To and from the model's square grid. Training, evaluation and prediction all come this way."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from thyroseg.scan_area.area import ScanArea, find_scan_area
from thyroseg.scan_area.cropping import cut_out, resize_to_square, widen_to_window
from thyroseg.scans.box import Box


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
class ProbabilityMap:
    """Kept on the model's grid, as a long loop's would fill the memory on the frames' own."""

    on_model_grid: np.ndarray
    source: ModelInput
    agreement: float | None = None
    """Of an ensemble: the mean Dice between each two of its members."""

    @property
    def on_frame(self) -> np.ndarray:
        """It is 0 outside the part that the model saw."""
        (height, width), box = self.source.frame_shape, self.source.box
        if not self.source.area:
            return np.zeros((height, width), np.float32)
        stretched = cv2.resize(self.on_model_grid, (box.width, box.height))
        whole = Box(0, 0, width, height)
        return stretched if box == whole else cut_out(stretched, whole.moved(-box.left, -box.top))

    def blend(self, other: ProbabilityMap, share: float) -> ProbabilityMap:
        """Mixes in that share of another map of the same pane."""
        mixed = cv2.addWeighted(self.on_model_grid, 1 - share, other.on_model_grid, share, 0)
        return replace(self if share < 0.5 else other, on_model_grid=mixed)


class Segmentation(NamedTuple):
    """Both are on the frame's own grid."""

    mask: np.ndarray
    probability: np.ndarray


def to_model_input(grey: np.ndarray, size: int, box: Box | None = None) -> ModelInput:
    """Crops a scan and stretches it. `box` is its area, where an earlier stage has found it."""
    area = ScanArea.filling(box) if box else find_scan_area(grey)
    return ModelInput(resize_to_square(area.box.of(grey) if area else grey, size), area, grey.shape)


def to_boxed_input(grey: np.ndarray, size: int, drawn: Box) -> ModelInput:
    """Cuts out the window around a drawn box, and stretches it."""
    window = widen_to_window(drawn)
    pixels = resize_to_square(cut_out(grey, window), size)
    return ModelInput(pixels, ScanArea.filling(window), grey.shape, is_boxed=True)


def to_mask(
    probability: np.ndarray, source: ModelInput, threshold: float, min_area: float
) -> Segmentation:
    """Resizes, then thresholds, then drops specks under `min_area` of the scan area.

    A box holds one nodule, so there only the largest patch stays.
    """
    mask = np.zeros(source.frame_shape, bool)
    on_frame = ProbabilityMap(probability, source).on_frame
    shown = source.box.overlap(Box.covering(mask))
    inside = shown.of(on_frame) > threshold
    if (marked := Box.bounding(inside)).area:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(marked.of(inside).view(np.uint8))
        areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
        kept = areas >= max(min_area * inside.size, 1)
        if source.is_boxed:
            kept &= np.arange(len(areas)) == areas.argmax()
        marked.of(shown.of(mask))[:] = kept.take(np.asarray(labels, np.int32))
    return Segmentation(mask, on_frame)

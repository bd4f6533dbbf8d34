"""The scores of one predicted mask."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import cv2
import numpy as np
from pydantic.dataclasses import dataclass
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from thyroseg.common.frozen import Frozen
from thyroseg.scan_area.cropping import fill_boxes, find_boxes
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Spacing
from thyroseg.scans.shapes import measure_diameter

MATCH_IOU = 0.5
NSD_TOLERANCE_PX = 5


# There is one for each scan, and a `Frozen` would take over a kilobyte more of each.
@dataclass(slots=True, config=Frozen.model_config)
class ImageScore:
    id: str
    pixels: int
    true_px: int
    predicted_px: int
    overlap_px: int
    hd95: float
    nsd: float
    true_nodules: int
    predicted_nodules: int
    diameters: tuple[tuple[float, float], ...]
    """True and predicted maximum diameter of each matched nodule, in pixels."""
    group: str | None = None
    """What it shares with its patient's or its loop's other scans. None where it stands alone."""
    hd95_mm: float | None = None
    diameters_mm: tuple[tuple[float, float], ...] = ()
    """Both are left out where the scan has no calibration."""
    by_boxes: bool = False
    """Whether both masks were filled boxes, since the scan's nodules have no true outlines."""

    @classmethod
    def of(
        cls,
        name: str,
        predicted: np.ndarray,
        truth: np.ndarray,
        spacing: Spacing | None = None,
        group: str | None = None,
        boxes: Sequence[Box] = (),
    ) -> Self:
        """Scores a mask. With the user's `boxes`, it scores the mask's boxes against them."""
        if boxes:
            predicted = fill_boxes(find_boxes(predicted), predicted.shape)
            truth = fill_boxes(boxes, predicted.shape)
        hd95, nsd = score_contours(predicted, truth)
        predicted_count, predicted_labels = cv2.connectedComponents(predicted.view(np.uint8))
        true_count, true_labels = cv2.connectedComponents(truth.view(np.uint8))
        matched = [
            (true_labels == true_label, predicted_labels == label)
            for label, true_label in _match_nodules(predicted_labels, true_labels)
        ]

        def diameters(steps: tuple[float, float]) -> tuple[tuple[float, float], ...]:
            return tuple(
                (round(measure_diameter(true, steps), 2), round(measure_diameter(found, steps), 2))
                for true, found in matched
            )

        return cls(
            id=name,
            pixels=truth.size,
            true_px=int(truth.sum()),
            predicted_px=int(predicted.sum()),
            overlap_px=int((predicted & truth).sum()),
            hd95=round(hd95, 4),
            nsd=round(nsd, 6),
            true_nodules=true_count - 1,
            predicted_nodules=predicted_count - 1,
            diameters=diameters((1, 1)),
            group=group,
            hd95_mm=round(score_contours(predicted, truth, spacing)[0], 4) if spacing else None,
            diameters_mm=diameters(spacing) if spacing else (),
            by_boxes=bool(boxes),
        )

    @property
    def dice(self) -> float:
        return self._share(2 * self.overlap_px, self.true_px + self.predicted_px)

    @property
    def iou(self) -> float:
        return self._share(self.overlap_px, self.true_px + self.predicted_px - self.overlap_px)

    @property
    def box_iou(self) -> float | None:
        return self.iou if self.by_boxes else None

    @property
    def headline(self) -> float:
        return self.iou if self.by_boxes else self.dice

    @property
    def precision(self) -> float:
        return self._share(self.overlap_px, self.predicted_px)

    @property
    def recall(self) -> float:
        return self._share(self.overlap_px, self.true_px)

    @property
    def accuracy(self) -> float:
        return 1 - (self.true_px + self.predicted_px - 2 * self.overlap_px) / self.pixels

    @property
    def nodule_share(self) -> float:
        return self.true_px / self.pixels

    def _share(self, part: int, whole: int) -> float:
        """Divides. Two empty masks agree fully, and one empty mask scores nothing."""
        return part / whole if whole else float(self.true_px == self.predicted_px)


def keep_comparable(scores: Sequence[ImageScore]) -> list[ImageScore]:
    """Keeps the scans with true outlines. If no nodule has one, all count by their boxes."""
    outlined = [score for score in scores if not score.by_boxes]
    if len(outlined) == len(scores) or any(score.true_px for score in outlined):
        return outlined
    return [replace(score, by_boxes=True) for score in scores]


def _match_nodules(predicted_labels: np.ndarray, true_labels: np.ndarray) -> list[tuple[int, int]]:
    """Pairs patches at IoU 0.5, at which each can match only one, so no assignment is needed."""
    both = (predicted_labels > 0) & (true_labels > 0)
    base = np.int64(true_labels.max()) + 1
    pairs, overlaps = np.unique(
        predicted_labels[both] * base + true_labels[both], return_counts=True
    )
    ours, theirs = np.divmod(pairs, base)
    areas = np.bincount(predicted_labels.ravel())[ours] + np.bincount(true_labels.ravel())[theirs]
    matched = overlaps >= MATCH_IOU * (areas - overlaps)
    return list(zip(ours[matched].tolist(), theirs[matched].tolist(), strict=True))


def score_contours(
    predicted: np.ndarray, truth: np.ndarray, spacing: tuple[float, float] = (1, 1)
) -> tuple[float, float]:
    """Gives HD95 and normalised surface Dice, in the units of `spacing`, which is x, y."""
    steps = np.array(spacing[::-1])
    if not (predicted.any() and truth.any()):
        one_empty = predicted.any() or truth.any()
        return (math.hypot(*truth.shape * steps), 0.0) if one_empty else (0.0, 1.0)
    ours, theirs = (_trace_contour(mask) * steps for mask in (predicted, truth))
    directed = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    hd95 = max(np.percentile(distances, 95) for distances in directed)
    return float(hd95), float(np.mean(np.concatenate(directed) <= NSD_TOLERANCE_PX))


def _trace_contour(mask: np.ndarray) -> np.ndarray:
    box = Box.bounding(mask)
    marked = box.of(mask)
    return np.argwhere(marked & ~binary_erosion(marked)) + np.array([box.top, box.left])

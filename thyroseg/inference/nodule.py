"""One connected outline in one frame."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from thyroseg.scans.box import Box
from thyroseg.scans.shapes import find_outlines

Correction = Literal["box", "followed", "brush", "deleted"]
OUTLINE_RGB = (255, 176, 0)


@dataclass(frozen=True, eq=False)
class Nodule:
    box: Box
    mask: np.ndarray = field(repr=False)
    """Of the box alone, so that a long loop's nodules take little memory."""
    pane: int
    model: str
    confidence: float | None = None
    corrected: Correction | None = None
    lesion: int | None = None
    drawn: Box | None = None
    """The box that the user drew around it in this frame."""

    @property
    def is_by_hand(self) -> bool:
        """Whether the user drew it or boxed it in this very frame."""
        return self.corrected in ("box", "brush")

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def outline(self) -> np.ndarray:
        """(N, 2) as x, y in the frame."""
        return np.asarray(find_outlines(self.mask)[0].reshape(-1, 2) + np.array(self.box[:2]))

    @property
    def centre(self) -> tuple[float, float]:
        moments = cv2.moments(self.mask.view(np.uint8), binaryImage=True)
        x, y = (moments[axis] / moments["m00"] for axis in ("m10", "m01"))
        return self.box.left + x, self.box.top + y

    def shared_area(self, other: Nodule) -> int:
        both = self.box.overlap(other.box)
        if not both.area:
            return 0
        ours, theirs = (
            both.moved(-each.box.left, -each.box.top).of(each.mask) for each in (self, other)
        )
        return int(np.count_nonzero(ours & theirs))

    def paint(self, frame: np.ndarray, value: int = 1) -> None:
        np.copyto(self.box.of(frame), frame.dtype.type(value), where=self.mask)


def split_into_nodules(
    mask: np.ndarray,
    pane: int,
    model: str,
    probability: np.ndarray | None = None,
    corrected: Correction | None = None,
) -> list[Nodule]:
    """Makes a nodule of each connected part of a frame's mask."""
    marked = Box.bounding(mask)
    if not marked.area:
        return []
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked.of(mask).view(np.uint8))
    nodules = []
    for label in range(1, count):
        left, top, width, height, _ = stats[label].tolist()
        own = labels[top : top + height, left : left + width] == label
        box = Box(left, top, left + width, top + height).moved(marked.left, marked.top)
        mean = None if probability is None else cv2.mean(box.of(probability), own.view(np.uint8))[0]
        nodules.append(Nodule(box, own, pane, model, mean and round(mean, 3), corrected))
    return nodules

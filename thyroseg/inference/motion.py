"""Where an outline has gone between two looks, by the optical flow of the tissue."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from thyroseg.inference.nodule import Nodule
from thyroseg.scan_area.cuts import SIDE, View
from thyroseg.scans.box import Box

# IoU. With less, an outline that has jumped to another structure would carry on the same lesion.
SAME_NODULE = 1 / 3


class Motion:
    """Of one pane."""

    def __init__(self, pane: Box, before: View, after: View) -> None:
        self.pane, self.before, self.after = pane, before.pixels, after.pixels
        self._flow: np.ndarray | None = None

    def move(self, nodule: Nodule) -> Nodule:
        """Shifts an outline of the earlier look as far as the tissue in its box has moved."""
        shift = np.rint(self.measure_shift(nodule.box)).astype(int).tolist()
        return replace(nodule, box=nodule.box.moved(*shift))

    def measure_shift(self, sides: ArrayLike) -> np.ndarray:
        """Measures how far the tissue in a box has moved, as x, y."""
        if self._flow is None:  # Most of a sweep has no nodule to follow.
            search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
            search.setFinestScale(1)
            self._flow = search.calc(self.before, self.after, None)  # type: ignore[call-overload]
        scale = np.array([self.pane.width, self.pane.height]) / SIDE
        corners = (np.reshape(sides, (2, 2)) - self.pane[:2]) / scale
        left, top, right, bottom = corners.clip(0, SIDE - 1).astype(int).ravel().tolist()
        return np.asarray(Box(left, top, right + 1, bottom + 1).of(self._flow).mean((0, 1)) * scale)


def measure_overlap(one: Nodule, other: Nodule) -> float:
    """Gives their IoU, which is 0 across panes."""
    shared = one.shared_area(other) if one.pane == other.pane else 0
    return shared / (one.area + other.area - shared)

"""Pastes two scans into one dual view."""

from typing import NamedTuple

import cv2
import numpy as np

from tests.synthetic.disturbances import Case
from thyroseg.scans.box import Box


class Layout(NamedTuple):
    stacked: bool
    gap: int
    gap_level: int = 0
    same_size: bool = True
    """Whether the second is resized to the first's height or width, as on a scanner's screen."""


LAYOUTS = {
    "side by side, touching": Layout(False, 0),
    "side by side, a line between": Layout(False, 2, 200),
    "side by side, a gap between": Layout(False, 20),
    "side by side, of their own sizes": Layout(False, 6, same_size=False),
    "stacked, touching": Layout(True, 0),
    "stacked, a gap between": Layout(True, 20),
}


def fitted(second: Case, first: Case, layout: Layout) -> Case:
    axis = int(layout.stacked)
    factor = first.grey.shape[axis] / second.grey.shape[axis] if layout.same_size else 1
    size = [round(factor * side) for side in second.grey.shape[::-1]]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    grey, truth = (second.grey, second.truth * np.uint8(255))
    grey, truth = (cv2.resize(pixels, size, interpolation=method) for pixels in (grey, truth))
    return Case(grey, truth > 127)


def dual_view(first: np.ndarray, second: np.ndarray, layout: Layout) -> tuple[np.ndarray, Box, Box]:
    """The frame, and where each scan lies in it."""
    one = Box.covering(first)
    offset = (0, one.bottom + layout.gap) if layout.stacked else (one.right + layout.gap, 0)
    two = Box.covering(second).moved(*offset)
    whole = Box.around(one, two)
    frame = np.full((whole.height, whole.width), layout.gap_level, np.uint8)
    one.of(frame)[:], two.of(frame)[:] = first, second
    return frame, one, two

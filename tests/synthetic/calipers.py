"""Finds the bright marks on a nodule's outline, mostly calipers, and paints them out."""

import cv2
import numpy as np

from tests.synthetic.disturbances import Case

BRIGHT, ABOVE_SURROUNDINGS = 190, 90
MIN_PIXELS = 20
NEAR_OUTLINE = 0.025


def marks_on_outline(case: Case) -> np.ndarray | None:
    thin = cv2.morphologyEx(case.grey, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    marks = (case.grey >= BRIGHT) & (thin >= ABOVE_SURROUNDINGS)
    marks &= case.distance_from_outline() < NEAR_OUTLINE
    if marks.sum() < MIN_PIXELS:
        return None
    return np.asarray(cv2.dilate(marks.view(np.uint8), np.ones((5, 5), np.uint8)), bool)


def painted_out(case: Case, marks: np.ndarray) -> Case:
    return case.with_pixels(cv2.inpaint(case.grey, marks.view(np.uint8), 3, cv2.INPAINT_TELEA))


def moved_along_outline(case: Case, marks: np.ndarray) -> np.ndarray:
    """The control: the same patches, each at another place on the outline, away from the marks."""
    rng = np.random.default_rng(int(marks.sum()))
    from_marks = cv2.distanceTransform((~marks).view(np.uint8), cv2.DIST_L2, 3)
    on_outline = case.truth & (case.distance_from_outline() < 2 / case.grey.shape[1])
    places = np.argwhere(on_outline & (from_marks >= np.median(from_marks[on_outline])))
    count, patches = cv2.connectedComponents(marks.view(np.uint8))
    moved = np.zeros_like(marks)
    for label in range(1, count):
        patch = patches == label
        shift = rng.choice(places) - np.argwhere(patch).mean(0).round().astype(int)
        moved |= np.roll(patch, shift, (0, 1))
    return moved

"""Masks from a user's files, refused where they cannot be the filled shape of a nodule."""

from pathlib import Path

import cv2
import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.labels import RINGING, cut_at_half, find_values
from thyroseg.scans.reading import read_one_frame
from thyroseg.scans.shapes import find_outlines, mark_rough, square, take_border

MOST_OF_BORDER, MOST_OF_PICTURE = 0.6, 0.95
# JPEG rings for up to 8 pixels on each side of an edge.
WIDER_THAN_RINGING = 25
DASH_GAP, SMALLEST_OUTLINE = 7, 150


def read_mask(path: Path, is_predicted: bool = False) -> np.ndarray:
    """Reads a mask saved as 0/1, 0/255, one colour or JPEG. A prediction may have any shape."""
    frame = read_one_frame(path, as_mask=True)
    try:
        refuse_a_scan(frame.grey)
        mask = _take_the_one_label(frame.grey, frame.is_lossy)
        if not is_predicted:
            refuse_odd_shapes(mask)
    except UnreadableScan as cause:
        raise UserError(f"{path}: {cause}") from None
    return mask


def read_mask_array(array: np.ndarray, name: str) -> np.ndarray:
    """Makes a boolean mask of an array, which may have come from a JPEG."""
    try:
        if array.ndim != 2 or not array.size:
            raise UnreadableScan(f"should be an array of (height, width), not of {array.shape}")
        if array.dtype == bool:
            return np.ascontiguousarray(array)
        if array.dtype.kind not in "uif" or not np.isin(array, range(256)).all():
            raise UnreadableScan("should be true on the nodule; threshold it, as in array > 0.5")
        levels = np.ascontiguousarray(array, np.uint8)
        refuse_a_scan(levels)
        return _take_the_one_label(levels)
    except UnreadableScan as cause:
        raise UserError(f"{name}: {cause}") from None


def _take_the_one_label(levels: np.ndarray, is_lossy: bool = False) -> np.ndarray:
    if len(values := find_values(levels, is_lossy).values) > 1:
        listed = ", ".join(map(str, [0, *values]))
        raise UnreadableScan(f"holds several labels ({listed}); save the nodule's alone")
    return cut_at_half(levels)


def refuse_a_scan(levels: np.ndarray) -> None:
    """Refuses a mask that has a scan's speckle in it."""
    between = (levels > RINGING // 4) & (levels < 255 - RINGING // 4)
    if np.count_nonzero(between) < WIDER_THAN_RINGING**2:
        return
    texture = cv2.morphologyEx(
        (between & mark_rough(levels, 9)).view(np.uint8), cv2.MORPH_CLOSE, square(5)
    )
    if cv2.erode(texture, square(WIDER_THAN_RINGING), borderValue=(0,)).any():
        raise UnreadableScan("the mask shows the scan itself; save the nodule alone, filled in")


def refuse_odd_shapes(mask: np.ndarray) -> None:
    """Refuses a mask that covers the picture, or is a line around the nodule."""
    if take_border(mask).mean() > MOST_OF_BORDER or mask.mean() > MOST_OF_PICTURE:
        raise UnreadableScan(
            "the mask covers the picture from edge to edge; save the nodule in white on black"
        )
    joined = cv2.dilate(mask.view(np.uint8), square(DASH_GAP)).view(bool)
    if any(_is_a_line(mask, outline) for outline in find_outlines(joined)):
        raise UnreadableScan("the mask is an outline; save it filled in")


def _is_a_line(mask: np.ndarray, outline: np.ndarray) -> bool:
    """Tells whether a patch is thin, and leaves most of what it runs round empty."""
    left, top, width, height = cv2.boundingRect(outline)
    own = np.zeros((height, width), np.uint8)
    cv2.fillPoly(own, [outline], (1,), offset=(-left, -top))
    own &= mask[top : top + height, left : left + width]
    enclosed = cv2.contourArea(cv2.convexHull(cv2.findNonZero(own)))
    if enclosed < SMALLEST_OUTLINE or own.sum() > 0.6 * enclosed:
        return False
    half_thickness = cv2.distanceTransform(np.pad(own, 1), cv2.DIST_L2, 3).max()
    return bool(half_thickness < 0.25 * np.sqrt(enclosed / np.pi))

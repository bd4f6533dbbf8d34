"""The label values in a mask's pixels. They are exact, unless the picture has been a JPEG."""

from typing import NamedTuple

import cv2
import numpy as np

from thyroseg.scans.shapes import square

# Labels up to this value are indices, which are too close to black to have soft edges.
LARGEST_INDEX = 15
# Grey levels by which JPEG overshoots at an edge.
RINGING = 32
# Pixels. In a JPEG, fewer of one level are ringing and no label.
SMALLEST_PATCH = 25


class Values(NamedTuple):
    values: list[int]
    """Ascending, and without the background's 0."""
    is_approximate: bool


def find_values(grey: np.ndarray, is_lossy: bool = False) -> Values:
    """Tells a mask's labels from the values of its soft edges and of JPEG's ringing."""
    counts = np.bincount(grey.ravel(), minlength=256)
    present = (np.flatnonzero(counts[1:]) + 1).tolist()
    if len(present) < 2 or present[-1] <= LARGEST_INDEX:
        return Values(present, is_lossy)
    peak = present[-1]
    in_patches = {peak, *np.unique(_take_level_pixels(grey, 3, 0)).tolist()} - {0}
    strays = [value for value in present if value not in in_patches]
    # A JPEG that was saved again as PNG still rings, with stray values just under its peak.
    has_rung = len(strays) > 1 and strays[-1] >= peak - LARGEST_INDEX
    if has_rung or (is_lossy and present[-2] >= peak - LARGEST_INDEX):
        return Values(_find_values_under_ringing(grey, counts), True)
    specks = [] if is_lossy else [value for value in strays if not _is_an_edge(grey, value)]
    return Values(sorted({*in_patches, *specks}), is_lossy)


def is_near(one: int, other: int) -> bool:
    """Tells whether JPEG could have made one value of the other. It would destroy an index."""
    return one == other or (min(one, other) > LARGEST_INDEX and abs(one - other) < RINGING // 2)


def cut_at_half(grey: np.ndarray) -> np.ndarray:
    """Gives the pixels of a mask's only label. JPEG rings, so neither 0 nor the peak would do."""
    return grey > int(grey.max()) // 2


def select_value(grey: np.ndarray, value: int, values: list[int]) -> np.ndarray:
    """Gives the pixels that are nearer to one of a mask's values than to any other."""
    if len(values) == 1:
        return cut_at_half(grey)
    levels = np.array([0, *values])
    nearest = levels[np.abs(np.arange(256)[:, None] - levels).argmin(1)]
    mask = (nearest == value)[grey]
    if np.isin(grey, levels).all():
        return mask
    # A soft edge between two other labels passes through this one's value.
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(3)) > 0


def _find_values_under_ringing(grey: np.ndarray, counts: np.ndarray) -> list[int]:
    peak = int(np.flatnonzero(counts)[-1])
    top = max(range(max(peak - RINGING, peak // 2 + 1), peak + 1), key=counts.__getitem__)
    values, lowest, highest = [top], RINGING, top - RINGING
    if counts[lowest:highest].sum() >= SMALLEST_PATCH:
        level = np.bincount(_take_level_pixels(grey, 7, RINGING // 4), minlength=256)
        level[:lowest] = level[max(highest, 0) :] = 0
        while level.max() >= SMALLEST_PATCH:
            values.append(int(level.argmax()))
            level[max(values[-1] - RINGING, 0) : values[-1] + RINGING] = 0
    return sorted(values)


def _is_an_edge(grey: np.ndarray, value: int) -> bool:
    """Tells whether most pixels of that value lie between a darker and a brighter neighbour."""
    own = grey == value
    darkest, brightest = cv2.erode(grey, square(3))[own], cv2.dilate(grey, square(3))[own]
    return bool(np.mean((darkest < value) & (brightest > value)) >= 0.5)


def _take_level_pixels(grey: np.ndarray, side: int, tolerance: int) -> np.ndarray:
    return grey[cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(side)) <= tolerance]

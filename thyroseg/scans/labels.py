"""The label values in a mask's pixels, told apart from JPEG ringing and smoothed edges."""

from collections.abc import Collection

import cv2
import numpy as np

LARGEST_INDEX = 15
RINGING = 32
SMALLEST_PATCH = 25


def label_values(grey: np.ndarray) -> list[int]:
    """Ascending, and without the background's 0."""
    counts = np.bincount(grey.ravel(), minlength=256)
    present = (np.flatnonzero(counts[1:]) + 1).tolist()
    if len(present) < 2 or present[-1] <= LARGEST_INDEX:
        return present
    peak = present[-1]
    if not _rings(counts):
        # An edge's in-between values never fill a patch.
        return sorted({peak, *np.unique(_inside_patches(grey, 3, 0)).tolist()} - {0})
    top = max(range(max(peak - RINGING, peak // 2 + 1), peak + 1), key=counts.__getitem__)
    values, lowest, highest = [top], RINGING, top - RINGING
    if counts[lowest:highest].sum() >= SMALLEST_PATCH:
        level = np.bincount(_inside_patches(grey, 7, RINGING // 4), minlength=256)
        level[:lowest] = level[max(highest, 0) :] = 0
        while level.max() >= SMALLEST_PATCH:
            values.append(int(level.argmax()))
            level[max(values[-1] - RINGING, 0) : values[-1] + RINGING] = 0
    return sorted(values)


def same_label(one: int, other: int) -> bool:
    """JPEG moves a grey level a little; an index it would destroy."""
    return one == other or (min(one, other) > LARGEST_INDEX and abs(one - other) < RINGING // 2)


def only_label(grey: np.ndarray) -> np.ndarray:
    # JPEG rings around an edge, so cut at half and not at zero or the peak.
    return grey > int(grey.max()) // 2


def chosen_labels(grey: np.ndarray, values: list[int], chosen: Collection[int]) -> np.ndarray:
    """`values` are the mask's own."""
    unseen = [label for label in chosen if not any(same_label(label, own) for own in values)]
    if len(values) == 1 and len(unseen) < len(chosen):
        return only_label(grey)
    # In a JPEG, a small nodule may have no patch level enough to be among the values.
    levels = np.array([0, *values, *(label for label in unseen if label > RINGING)])
    wanted = np.array([any(same_label(int(level), label) for label in chosen) for level in levels])
    nearest = np.abs(np.arange(256)[:, None] - levels).argmin(1)
    mask = wanted[nearest][grey]
    if np.isin(grey, levels).all():
        return mask
    # A soft edge between two other labels passes through this one's value.
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


def _rings(counts: np.ndarray) -> bool:
    peak = np.flatnonzero(counts)[-1]
    return bool(counts[peak - LARGEST_INDEX : peak].any())


def _inside_patches(grey: np.ndarray, side: int, tolerance: int) -> np.ndarray:
    spread = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    return grey[spread <= tolerance]

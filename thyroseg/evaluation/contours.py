"""Distances between two masks' contours."""

import math

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from thyroseg.scans.box import Box

NSD_TOLERANCE_PX = 5


def contour_scores(
    predicted: np.ndarray, truth: np.ndarray, spacing: tuple[float, float] = (1, 1)
) -> tuple[float, float]:
    """HD95 and normalised surface Dice, in the units of `spacing`, which is x, y."""
    steps = np.array(spacing[::-1])
    if not (predicted.any() and truth.any()):
        one_empty = predicted.any() or truth.any()
        return (math.hypot(*truth.shape * steps), 0.0) if one_empty else (0.0, 1.0)
    ours, theirs = (_contour(mask) * steps for mask in (predicted, truth))
    directed = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    hd95 = max(np.percentile(distances, 95) for distances in directed)
    return float(hd95), float(np.mean(np.concatenate(directed) <= NSD_TOLERANCE_PX))


def _contour(mask: np.ndarray) -> np.ndarray:
    box = Box.bounding(mask)
    marked = box.of(mask)
    return np.argwhere(marked & ~binary_erosion(marked)) + np.array([box.top, box.left])

"""Distances between two masks' contours, in pixels."""

import math

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

NSD_TOLERANCE_PX = 5


def contour_scores(predicted: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """HD95 and normalised surface Dice."""
    if not (predicted.any() and truth.any()):
        one_empty = predicted.any() or truth.any()
        return (math.hypot(*truth.shape), 0.0) if one_empty else (0.0, 1.0)
    ours, theirs = (np.argwhere(mask & ~binary_erosion(mask)) for mask in (predicted, truth))
    directed = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    hd95 = max(np.percentile(distances, 95) for distances in directed)
    return float(hd95), float(np.mean(np.concatenate(directed) <= NSD_TOLERANCE_PX))

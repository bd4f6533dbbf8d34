"""A nodule's maximum diameter, as both the scorer and `predict` measure it."""

import cv2
import numpy as np

# Measuring between pixel centres would read a pixel short, and between corners too long.
EDGE_MIDPOINTS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


def max_diameter(mask: np.ndarray, spacing: tuple[float, float] = (1, 1)) -> float:
    """The longest line between two points of a non-empty mask's edge. `spacing` is x, y."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines))
    points = (hull.reshape(-1, 1, 2) + EDGE_MIDPOINTS).reshape(-1, 2) * spacing
    across, down = (np.subtract.outer(axis, axis) for axis in points.T)
    return float(np.sqrt((across**2 + down**2).max()))

"""Kernels, outlines and diameters, which searching and measuring share."""

import math

import cv2
import numpy as np

# Pixels. Speckle rises and falls within so long a stretch of a row, and a panel does not.
FLAT_RUN = 31
# Measuring between pixel centres would read a pixel short, and between corners too long.
EDGE_MIDPOINTS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def row(length: int) -> np.ndarray:
    return np.ones((1, length), np.uint8)


def take_border(pixels: np.ndarray) -> np.ndarray:
    """Gives the pixels along a picture's four edges."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def find_outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Gives the outer outline of each patch of a boolean mask."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return list(outlines)


def measure_diameter(mask: np.ndarray, spacing: tuple[float, float] = (1, 1)) -> float:
    """Measures the longest line across a mask that is not empty. `spacing` is x, y."""
    return math.dist(*find_diameter(mask, spacing) * spacing)


def find_diameter(mask: np.ndarray, spacing: tuple[float, float] = (1, 1)) -> np.ndarray:
    """Gives the two ends of that line as x, y, where a pixel's centre is a whole number."""
    hull = cv2.convexHull(np.concatenate(find_outlines(mask)))
    points = (hull.reshape(-1, 1, 2) + EDGE_MIDPOINTS).reshape(-1, 2)
    across, down = (np.subtract.outer(axis, axis) for axis in (points * spacing).T)
    return points[list(divmod((across**2 + down**2).argmax(), len(points)))]


def mark_rough(grey: np.ndarray, run: int = FLAT_RUN) -> np.ndarray:
    """Marks pixels that rise and fall along a row, as panels and grey-scale bars do not."""
    above, below = (
        cv2.morphologyEx(grey, kind, row(run)) for kind in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    return np.asarray(above - below > 1)

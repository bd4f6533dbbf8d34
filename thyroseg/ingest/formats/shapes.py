"""Outlines and run lengths to masks. Coordinates count from the first pixel's corner."""

from collections.abc import Sequence

import numpy as np
from pycocotools import mask as coco_masks

from thyroseg.scan_area.cropping import cut_out
from thyroseg.scans.box import Box
from thyroseg.scans.frame import UnreadableScan

ELLIPSE_POINTS = 180


def polygon_mask(points: Sequence[float] | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    corners = checked_points(points, shape)
    if len(corners) < 3:
        return np.zeros(shape, bool)
    return decoded(coco_masks.frPyObjects([corners.ravel().tolist()], *shape)[0])


def decoded(run_lengths: dict[str, object]) -> np.ndarray:
    return np.asarray(coco_masks.decode(run_lengths), bool)


def checked_points(points: Sequence[float] | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N, 2) as x, y. Drawing takes time and memory by an outline's length."""
    corners = np.asarray(points, float).reshape(-1, 2)
    if not (np.abs(corners) < 4 * max(shape)).all():
        raise UnreadableScan("an outline lies far outside the picture")
    return corners


def ellipse_points(centre: Sequence[float], radii: Sequence[float], degrees: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    upright = radii[0] * np.cos(angles) + 1j * radii[1] * np.sin(angles)
    turned = upright * np.exp(1j * np.radians(degrees))
    return np.column_stack([turned.real + centre[0], turned.imag + centre[1]])


def placed(part: np.ndarray, left: int, top: int, shape: tuple[int, ...]) -> np.ndarray:
    if not Box.covering(part).moved(left, top).overlap(Box(0, 0, shape[1], shape[0])).area:
        raise UnreadableScan("a mask lies outside the picture")
    return cut_out(part, Box(-left, -top, shape[1] - left, shape[0] - top))

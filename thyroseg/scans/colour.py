"""Tells colour that hides the tissue from a tint and from coloured calipers."""

import cv2
import numpy as np

from thyroseg.scans.frame import Box, Frame
from thyroseg.scans.shapes import square

OVERLAID = "colour Doppler or elastography covers the tissue"
SIDE = 512
DARK, TINTED, COLOURED = 16, 4, 28
# With the colour that JPEG smears around it.
WIDER_THAN_A_LINE = 7
# Shares of the picture: in patches thicker than any line, and in all.
MOST_IN_PATCHES, MOST_IN_ALL = 0.002, 0.05


def is_overlaid(frame: Frame, scan_area: Box) -> bool:
    if frame.colour is None:
        return False
    rgb = scan_area.of(frame.colour)
    stride = max(1, max(rgb.shape) // SIDE)
    sampled = np.ascontiguousarray(rgb[::stride, ::stride])
    luma, *chroma = cv2.split(cv2.cvtColor(sampled, cv2.COLOR_RGB2YCrCb))
    hue = np.stack(chroma, -1).astype(np.float32) - 128
    if np.abs(hue).max() < TINTED:
        return False
    lit = luma > DARK
    if lit.any() and np.percentile(np.abs(hue[lit]).max(-1), 25) >= TINTED:
        hue -= _tint(luma, hue).take(luma.astype(int), axis=0)
    coloured = np.hypot(hue[..., 0], hue[..., 1]) > COLOURED
    patches = cv2.morphologyEx(coloured.view(np.uint8), cv2.MORPH_OPEN, square(WIDER_THAN_A_LINE))
    return bool(patches.mean() > MOST_IN_PATCHES or coloured.mean() > MOST_IN_ALL)


def _tint(luma: np.ndarray, hue: np.ndarray) -> np.ndarray:
    """(256, 2). A tint gives each brightness one colour, along a gentle curve."""
    curve = np.polynomial.polynomial.polyvander(np.arange(256) / 255, 3)
    fitted, *_ = np.linalg.lstsq(curve[luma[::4, ::4].ravel()], hue[::4, ::4].reshape(-1, 2))
    return np.asarray(curve @ fitted, np.float32)

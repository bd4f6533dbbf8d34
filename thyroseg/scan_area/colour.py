"""Tells colour that hides the tissue from a tint and from coloured calipers."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from thyroseg.scan_area.area import ScanArea
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame
from thyroseg.scans.shapes import square

OVERLAID = "colour Doppler or elastography covers the tissue"
# Colour is judged on a picture of about this side, after a glance at every fifth pixel of that.
SIDE, GLANCE = 512, 5
# A grey level. Darker pixels show no tint.
DARK = 16
# Distances from grey. A tint lifts even the greyest quarter of the pixels, and noise does not.
TINTED, GREYEST_PERCENT, COLOURED = 4, 25, 28
# A share of a coloured pane's area. The two halves of a true dual view are more alike than this.
SMALLEST_NEIGHBOUR = 0.6
# With the colour that JPEG smears around it.
WIDER_THAN_A_LINE = 7
# Shares of the picture: in patches thicker than any line, and in all.
MOST_IN_PATCHES, MOST_IN_ALL = 0.002, 0.05


def find_overlaid_panes(frame: Frame, panes: Sequence[ScanArea]) -> list[bool]:
    """Tells for each pane whether Doppler or elastography covers it.

    The edge of a colour box can pass for a seam, so a small pane beside one is a part of it.
    """
    coloured = [is_overlaid(frame, pane.box) for pane in panes]
    largest = max((pane.box.area for pane in compress(panes, coloured)), default=0)
    least = 0 if frame.views else SMALLEST_NEIGHBOUR * largest
    return [each or pane.box.area < least for pane, each in zip(panes, coloured, strict=True)]


def is_overlaid(frame: Frame, scan_area: Box) -> bool:
    """Tells whether colour hides the tissue in that part of the frame."""
    if frame.colour is None:
        return False
    rgb = scan_area.of(frame.colour)
    stride = max(1, max(rgb.shape) // SIDE)
    if _is_nearly_grey(rgb, GLANCE * stride):
        return False
    sampled = np.ascontiguousarray(rgb[::stride, ::stride])
    luma, *chroma = cv2.split(cv2.cvtColor(sampled, cv2.COLOR_RGB2YCrCb))
    red, blue = (channel.astype(np.float32) - 128 for channel in chroma)
    saturation = cv2.magnitude(red, blue)
    lit = saturation[::4, ::4][luma[::4, ::4] > DARK]
    if lit.size and np.percentile(lit, GREYEST_PERCENT) >= TINTED:
        saturation = cv2.magnitude(red - _fit_tint(luma, red), blue - _fit_tint(luma, blue))
    coloured = saturation > COLOURED
    patches = cv2.morphologyEx(coloured.view(np.uint8), cv2.MORPH_OPEN, square(WIDER_THAN_A_LINE))
    return bool(patches.mean() > MOST_IN_PATCHES or coloured.mean() > MOST_IN_ALL)


def _is_nearly_grey(rgb: np.ndarray, stride: int) -> bool:
    """Glances at a few pixels, which spares the whole test to a clip with only a coloured logo."""
    red, green, blue = cv2.split(rgb[::stride, ::stride])
    spread = np.maximum(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return bool(np.count_nonzero(spread > COLOURED // 2) < MOST_IN_PATCHES / 2 * spread.size)


def _fit_tint(luma: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    """Fits a tint, which gives each brightness one colour along a gentle curve."""
    curve = np.polynomial.polynomial.polyvander(np.arange(256) / 255, 3)
    fitted, *_ = np.linalg.lstsq(curve[luma[::4, ::4].ravel()], chroma[::4, ::4].ravel())
    return np.asarray((curve @ fitted).astype(np.float32)[luma])

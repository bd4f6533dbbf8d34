"""Tells tissue from the margins, panels and scales that a scanner draws around it."""

import cv2
import numpy as np

from thyroseg.scan_area.lettering import (
    mark_sharp_edges,
    mark_strokes_on_black,
    mark_words_on_panels,
)
from thyroseg.scans.shapes import find_outlines, mark_rough, square, take_border

# Grey levels by which compression ruffles the margin.
MARGIN_TOLERANCE = 3
# Pixels. A line of text or a scale is thinner.
THINNEST_TISSUE = 13
# Pixels. The gaps between echoes in a dark scan are no wider.
WIDEST_HOLE = 7
# A grey level. Fluid, shadows and a washed-out margin are darker.
NEAR_BLACK = 25
# The share of the border that has the margin's level. A cropped scan has tissue there.
LEAST_MARGIN = 0.6
# The share of a banner's row that its text leaves level.
LEAST_BANNER = 0.5


def outline_tissue(grey: np.ndarray) -> list[np.ndarray]:
    """Outlines the thick patches that differ from the margin, and rise and fall along a row."""
    margin = find_margin_level(grey)
    # The median wipes out thin strokes, and the JPEG ringing that would fuse lines of text.
    smooth = cv2.medianBlur(grey, 5)
    lit = cv2.absdiff(smooth, np.full_like(smooth, margin)) > MARGIN_TOLERANCE
    drawn = mark_words_on_panels(grey, lit) | _mark_banner_rows(grey, margin)[:, None]
    rough = lit & mark_rough(grey)
    solid = (
        _close_gaps(rough, 3) & ~drawn & ~mark_strokes_on_black(grey, min(margin + NEAR_BLACK, 255))
    )
    # Echoes in a dark scan are ragged, as text is, but they are soft.
    ragged = _close_gaps(rough, WIDEST_HOLE) & ~drawn & ~mark_sharp_edges(grey)
    return find_outlines(_keep_thick_parts(solid) | _keep_thick_parts(ragged))


def find_margin_level(grey: np.ndarray) -> int:
    """Gives the grey level of most of the border, or black where no level dominates."""
    border = take_border(grey).astype(int)
    level = int(np.median(border))
    return level if np.mean(np.abs(border - level) <= MARGIN_TOLERANCE) > LEAST_MARGIN else 0


def _mark_banner_rows(grey: np.ndarray, margin: int) -> np.ndarray:
    """Marks rows that are mostly one bright level, end to end. Their text would pass for tissue."""
    sampled = grey[:, 2::4].astype(np.int16)
    level = np.median(sampled, axis=1, keepdims=True)
    flat = np.abs(sampled - level) <= 1
    is_banner = (
        (level[:, 0] > NEAR_BLACK) & (flat.mean(1) > LEAST_BANNER) & (flat[:, 0] | flat[:, -1])
    )
    return is_banner & (np.abs(level[:, 0] - margin) > MARGIN_TOLERANCE)


def _close_gaps(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, square(side)).view(bool)


def _keep_thick_parts(mask: np.ndarray) -> np.ndarray:
    kernel = square(THINNEST_TISSUE)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel, borderValue=(0,)).view(
        bool
    )

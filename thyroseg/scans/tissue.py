"""Tells tissue from the margins, panels and scales that a scanner draws around it."""

import cv2
import numpy as np

from thyroseg.scans.lettering import sharp_marks, strokes_on_black, words_on_panels
from thyroseg.scans.shapes import border_of, outlines_of, row, square

MARGIN_TOLERANCE = 3
FLAT_RUN = 31
THINNEST_TISSUE = 13
WIDEST_HOLE = 7
NEAR_BLACK = 25


def tissue_patches(grey: np.ndarray) -> list[np.ndarray]:
    """Outlines of thick patches that differ from the margin, and rise and fall along a row."""
    margin = margin_level(grey)
    # The median wipes out thin strokes, and the JPEG ringing that would fuse lines of text.
    smooth = cv2.medianBlur(grey, 5)
    lit = cv2.absdiff(smooth, np.full_like(smooth, margin)) > MARGIN_TOLERANCE
    drawn = words_on_panels(grey, lit) | _banner_rows(grey, margin)[:, None]
    rough = lit & is_rough(grey)
    solid = _closed(rough, 3) & ~drawn & ~strokes_on_black(grey, min(margin + NEAR_BLACK, 255))
    # Echoes in a dark scan are ragged, as text is, but they are soft.
    ragged = _closed(rough, WIDEST_HOLE) & ~drawn & ~sharp_marks(grey)
    return outlines_of(_thick(solid) | _thick(ragged))


def is_rough(grey: np.ndarray, run: int = FLAT_RUN) -> np.ndarray:
    """Panels, gradients and grey-scale bars are level along a row, or go one way."""
    above, below = (
        cv2.morphologyEx(grey, kind, row(run)) for kind in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    return np.asarray(above - below > 1)


def margin_level(grey: np.ndarray) -> int:
    """The grey level of most of the border, or black where no level dominates."""
    border = border_of(grey).astype(int)
    level = int(np.median(border))
    return level if np.mean(np.abs(border - level) <= MARGIN_TOLERANCE) > 0.6 else 0


def _banner_rows(grey: np.ndarray, margin: int) -> np.ndarray:
    """Rows that are mostly one bright level, end to end. Their text would pass for tissue."""
    sampled = grey[:, 2::4].astype(np.int16)
    level = np.median(sampled, axis=1, keepdims=True)
    flat = np.abs(sampled - level) <= 1
    is_banner = (level[:, 0] > NEAR_BLACK) & (flat.mean(1) > 0.5) & (flat[:, 0] | flat[:, -1])
    return is_banner & (np.abs(level[:, 0] - margin) > MARGIN_TOLERANCE)


def _closed(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, square(side)).view(bool)


def _thick(mask: np.ndarray) -> np.ndarray:
    kernel = square(THINNEST_TISSUE)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel, borderValue=(0,)).view(
        bool
    )

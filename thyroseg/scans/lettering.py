"""Three signs of text in a scanner's frame. Each gives a boolean map of the frame's size."""

import cv2
import numpy as np

from thyroseg.scans.shapes import row, square

WIDEST_STROKE, STROKE_CONTRAST = 7, 110
LEAST_CONTRAST = 30
# Words are sought at half size, in windows of a few letters.
LETTER, WORD, AROUND_A_WORD = 11, (21, 5), (31, 7)
LEAST_INK = 5


def strokes_on_black(grey: np.ndarray, black: int) -> np.ndarray:
    """Thin, bright, and beside a gap that is dark for three rows, which speckle seldom is."""
    thin = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, row(WIDEST_STROKE)) > STROKE_CONTRAST
    gap = cv2.erode(cv2.dilate(grey, row(3).T), row(WIDEST_STROKE))
    return np.asarray(thin & (gap < black))


def sharp_marks(grey: np.ndarray) -> np.ndarray:
    """Ink sets in within a pixel or two. The beam's width blurs every echo along the row."""
    step = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, row(2))
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, row(11))
    edges = (step > contrast // 2) & (contrast > LEAST_CONTRAST)
    return cv2.dilate(edges.view(np.uint8), square(9)).view(bool)


def words_on_panels(grey: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Ink departs from an even ground one way, in upright strokes.

    Speckle goes both ways, and fascia lie level.
    """
    half = np.ascontiguousarray(grey[::2, ::2])
    ground = cv2.medianBlur(half, LETTER).astype(np.float32)
    ink = half - ground
    amount = cv2.blur(np.abs(ink), WORD)
    one_way = np.abs(cv2.blur(ink, WORD)) > 0.75 * amount
    across, down = (cv2.blur(np.abs(ink - np.roll(ink, 1, axis)), WORD) for axis in (1, 0))
    upright = across > np.maximum(0.3 * amount, 0.9 * down)
    even = cv2.blur(np.abs(ground - np.roll(ground, 3, axis=1)), WORD) < 0.3 * amount
    on_panel = cv2.blur(lit[::2, ::2].astype(np.float32), WORD) > 0.8
    words = (amount > LEAST_INK) & one_way & upright & even & on_panel
    text = cv2.dilate(words.view(np.uint8), np.ones(AROUND_A_WORD[::-1], np.uint8))
    return cv2.resize(text, grey.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)

"""The signs of text in a scanner's frame."""

import cv2
import numpy as np

from thyroseg.scans.box import Box
from thyroseg.scans.shapes import outlines_of, row, square

WIDEST_STROKE, STROKE_CONTRAST = 7, 110
LEAST_CONTRAST = 30
# Words are sought at half size, in windows of a few letters.
LETTER, WORD, AROUND_A_WORD = 11, (21, 5), (31, 7)
LEAST_INK = 5
# A word has so many upright strokes, this tall, in so many pixels. A numbered caliper has fewer.
FEWEST_STROKES, SHORTEST_STROKE, WORD_LENGTH = 4, 4, 61
# Across and down from such a row, to take in the rest of its line.
AROUND_A_LINE = (101, 41)
WIDEST_LETTER = 15
# A panel is level, this large as a share of its pane, a rectangle, and not empty.
SMALLEST_PANEL, LEAST_FILLED, LEAST_WRITTEN = 0.01, 0.93, 0.003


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


def find_words(grey: np.ndarray, may_be_ink: np.ndarray, step: int) -> np.ndarray:
    """Marks the letters on any line that has a row of upright strokes. Echoes lie level."""
    words = np.zeros(grey.shape, bool)
    for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
        contrast = cv2.morphologyEx(grey, kind, row(WIDEST_STROKE * step)) * may_be_ink
        upright = cv2.erode(contrast, row(SHORTEST_STROKE * step).T, borderValue=(0,))
        strokes = (upright > LEAST_CONTRAST).view(np.uint8)
        starts = cv2.subtract(strokes, np.roll(strokes, 1, axis=1))
        window = WORD_LENGTH * step, 1
        count = cv2.boxFilter(starts, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
        if (is_word := (count >= FEWEST_STROKES) & starts.view(bool)).any():
            around = np.ones([side * step for side in AROUND_A_LINE[::-1]], np.uint8)
            # Each word's own contrast tells its other strokes from the echoes behind it.
            faintest = cv2.dilate(upright * is_word, around) // 3
            marks = cv2.morphologyEx(grey, kind, square(WIDEST_LETTER * step))
            words |= (faintest > 0) & (marks > faintest)
    return words


def find_panels(grey: np.ndarray) -> list[Box]:
    """Finds forms and result boxes in a pane. No tissue is a level rectangle with writing in it."""
    half = np.ascontiguousarray(grey[::2, ::2])
    level = cv2.morphologyEx(half, cv2.MORPH_GRADIENT, square(3)) <= 2
    panels = []
    for outline in (each for each in outlines_of(level) if len(each) > 3):
        left, top, width, height = cv2.boundingRect(outline)
        if width * height < SMALLEST_PANEL * half.size:
            continue
        box = Box(left, top, left + width, top + height)
        is_rectangle = cv2.contourArea(cv2.convexHull(outline)) > LEAST_FILLED * (box.area - width)
        if not is_rectangle or box.of(level).mean() < 0.3:
            continue
        whole = Box(*(2 * side for side in box))
        pixels = whole.of(grey)
        ink = np.abs(pixels - np.median(pixels)) > LEAST_CONTRAST
        is_even = (np.abs(pixels - np.median(pixels)) <= 2).mean() > 0.6
        if is_even and ink.mean() > LEAST_WRITTEN and find_words(pixels, ink, 1).any():
            panels.append(Box.around(whole.moved(-4, -4), whole.moved(4, 4)))
    return panels

"""The signs of text in a scanner's frame."""

import cv2
import numpy as np

from thyroseg.scans.box import Box
from thyroseg.scans.shapes import find_outlines, row, square

# Pixels, and grey levels. A letter on black is thinner and brighter than nearly any echo.
WIDEST_STROKE, STROKE_CONTRAST = 7, 110
# Grey levels. Fainter print could not be read on a scanner's screen.
LEAST_CONTRAST = 30
# Pixels. Ink reaches its full contrast in one step, where an echo takes about so many.
ECHO_WIDTH = 11
# Pixels around a sharp edge that hold the rest of its letter.
AROUND_AN_EDGE = 9
# Words are sought at half size, in windows of a few letters.
LETTER, WORD, AROUND_A_WORD = 11, (21, 5), (31, 7)
# Grey levels, as a mean over a word's window. A panel's own noise stays below it.
LEAST_INK = 5
# Shares of that ink. Most of it goes one way, much of it is upright, and the ground hardly moves.
ONE_WAY, LEAST_UPRIGHT, MOST_UNEVEN = 0.75, 0.3, 0.3
# Letters change along a row nearly as much as down a column. Fascia change only downward.
ACROSS_OVER_DOWN = 0.9
# The share of a word's window that must be lit. Words on black are found another way.
ON_A_PANEL = 0.8
# A word has so many upright strokes, this tall, in so many pixels. A numbered caliper has fewer.
FEWEST_STROKES, SHORTEST_STROKE, WORD_LENGTH = 4, 4, 61
# Across and down from such a row, to take in the rest of its line.
AROUND_A_LINE = (101, 41)
# Pixels. Wider marks near a word are echoes.
WIDEST_LETTER = 15
# A panel is level, this large as a share of its pane, a rectangle, and not empty.
SMALLEST_PANEL, LEAST_FILLED, LEAST_WRITTEN = 0.01, 0.93, 0.003
# Grey levels by which JPEG ruffles a panel's ground.
LEVEL_WITHIN = 2
# Shares of a panel. Beside its writing, so much is still level, and so much has the ground's shade.
LEAST_LEVEL, LEAST_GROUND = 0.3, 0.6
# Pixels around a panel that hold its border.
PANEL_BORDER = 4


def mark_strokes_on_black(grey: np.ndarray, black: int) -> np.ndarray:
    """Marks thin, bright strokes beside a gap that is dark for three rows, as speckle seldom is."""
    thin = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, row(WIDEST_STROKE)) > STROKE_CONTRAST
    gap = cv2.erode(cv2.dilate(grey, row(3).T), row(WIDEST_STROKE))
    return np.asarray(thin & (gap < black))


def mark_sharp_edges(grey: np.ndarray) -> np.ndarray:
    """Marks the pixels near an edge that is too sharp for an echo.

    Ink sets in within a pixel or two. The beam's width blurs every echo along the row.
    """
    step = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, row(2))
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, row(ECHO_WIDTH))
    edges = (step > contrast // 2) & (contrast > LEAST_CONTRAST)
    return cv2.dilate(edges.view(np.uint8), square(AROUND_AN_EDGE)).view(bool)


def mark_words_on_panels(grey: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Marks the writing on a scanner's lit panels.

    Ink departs from an even ground one way, in upright strokes.

    Speckle goes both ways, and fascia lie level.
    """
    half = np.ascontiguousarray(grey[::2, ::2])
    ground = cv2.medianBlur(half, LETTER).astype(np.float32)
    ink = half - ground
    amount = cv2.blur(np.abs(ink), WORD)
    one_way = np.abs(cv2.blur(ink, WORD)) > ONE_WAY * amount
    across, down = (cv2.blur(np.abs(ink - np.roll(ink, 1, axis)), WORD) for axis in (1, 0))
    upright = across > np.maximum(LEAST_UPRIGHT * amount, ACROSS_OVER_DOWN * down)
    even = cv2.blur(np.abs(ground - np.roll(ground, 3, axis=1)), WORD) < MOST_UNEVEN * amount
    on_panel = cv2.blur(lit[::2, ::2].astype(np.float32), WORD) > ON_A_PANEL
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
    level = cv2.morphologyEx(half, cv2.MORPH_GRADIENT, square(3)) <= LEVEL_WITHIN
    panels = []
    for outline in (each for each in find_outlines(level) if len(each) > 3):
        left, top, width, height = cv2.boundingRect(outline)
        if width * height < SMALLEST_PANEL * half.size:
            continue
        box = Box(left, top, left + width, top + height)
        is_rectangle = cv2.contourArea(cv2.convexHull(outline)) > LEAST_FILLED * (box.area - width)
        if not is_rectangle or box.of(level).mean() < LEAST_LEVEL:
            continue
        whole = Box(*(2 * side for side in box))
        pixels = whole.of(grey)
        ink = np.abs(pixels - np.median(pixels)) > LEAST_CONTRAST
        is_even = (np.abs(pixels - np.median(pixels)) <= LEVEL_WITHIN).mean() > LEAST_GROUND
        if is_even and ink.mean() > LEAST_WRITTEN and find_words(pixels, ink, 1).any():
            edge = PANEL_BORDER
            panels.append(Box.around(whole.moved(-edge, -edge), whole.moved(edge, edge)))
    return panels

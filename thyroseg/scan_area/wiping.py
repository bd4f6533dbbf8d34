"""Hides the writing around the tissue, and leaves the echoes as they are.

A dark nodule or a shadow is no patch of tissue, so nothing is wiped for lying outside the patches.
Where the beam reaches, only words are wiped. Elsewhere, whatever stands out from its ground is.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from thyroseg.scan_area.area import ScanArea, choose_search_step
from thyroseg.scan_area.lettering import LEAST_CONTRAST, find_words
from thyroseg.scans.box import Box
from thyroseg.scans.shapes import square

# A median over 9 x 9 of every fourth pixel leaves nothing of a letter.
SHADE_STRIDE, SHADE_WINDOW = 4, 9
# Grey levels. Nobody prints fainter than this, and the noise in a shadow stays below it.
FAINTEST_INK = 16
# Pixels around a stroke that hold its soft edge and JPEG's ringing.
AROUND_INK = 5
# A word that the edge of the picture cuts is known by the rest of it, this far across and down.
AROUND_A_WORD = (64, 24)
# Pixels. Fewer are a tick or a dot, and spell nothing.
FEWEST_INKED = 24


def keep_tissue_alone(grey: np.ndarray, areas: Iterable[ScanArea]) -> np.ndarray:
    """Gives the frame, black outside the areas' fields of view and without the writing in them."""
    shown = np.zeros_like(grey)
    for area in areas:
        area.field.of(shown)[:] = wipe_text(grey, area)
    return shown


def keep_patches_alone(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    """Gives the picture from which bundles before 0.7.0 sketched a user's scan."""
    scan, shown = area.box.of(grey), np.zeros_like(grey)
    shades = _find_shades(scan, SHADE_STRIDE * choose_search_step(grey))
    area.box.of(shown)[:] = np.where(area.tissue[: len(scan)], scan, shades)
    return shown


def wipe_text(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    """Gives the pixels of the area's field, with the ground's shade in place of any writing."""
    scan, step = area.field.of(grey), choose_search_step(grey)
    if area.tissue.all():
        return scan
    shades = _find_shades(scan, SHADE_STRIDE * step)
    contrast = cv2.absdiff(scan, shades) * ~area.tissue
    ink = (contrast > FAINTEST_INK) & (~area.beam | _find_words_in_beam(contrast, grey, area))
    wiped = cv2.dilate(ink.view(np.uint8), square(AROUND_INK * step)).view(bool) & ~area.tissue
    return cv2.copyTo(shades, wiped.view(np.uint8), scan.copy())


def _find_words_in_beam(contrast: np.ndarray, grey: np.ndarray, area: ScanArea) -> np.ndarray:
    """Searches only around what stands out there, which in most frames is a few ticks."""
    step, marks = choose_search_step(grey), (contrast > LEAST_CONTRAST) & area.beam
    across, down = (step * reach for reach in AROUND_A_WORD)
    may_be_ink, words = np.ones(grey.shape, bool), np.zeros(grey.shape, bool)
    area.field.of(may_be_ink)[:] = ~area.tissue
    for top, bottom in _find_runs(marks.any(1), 2 * down):
        for left, right in _find_runs(marks[top:bottom].any(0), 2 * across):
            if np.count_nonzero(marks[top:bottom, left:right]) < FEWEST_INKED * step**2:
                continue
            near = Box(left - across, top - down, right + across, bottom + down)
            near = near.moved(*area.field[:2]).overlap(Box.covering(grey))
            near.of(words)[:] |= find_words(near.of(grey), near.of(may_be_ink), step)
    return area.field.of(words)


def _find_runs(is_marked: np.ndarray, widest_gap: int) -> list[tuple[int, int]]:
    places = np.flatnonzero(is_marked)
    runs = np.split(places, np.flatnonzero(np.diff(places) > widest_gap) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if run.size]


def _find_shades(scan: np.ndarray, stride: int) -> np.ndarray:
    # Mirrored, as a repeated border would fill the window with any letter that it cuts.
    coarse = np.pad(scan[::stride, ::stride], SHADE_WINDOW, mode="reflect")
    inner = slice(SHADE_WINDOW, -SHADE_WINDOW)
    return cv2.resize(cv2.medianBlur(coarse, SHADE_WINDOW)[inner, inner], scan.shape[::-1])

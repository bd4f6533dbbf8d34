"""How much a loop's picture changes between two frames, and whether it is cut between them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from thyroseg.scans.box import Box

# A pane is shrunk to this side and then to cells, so that speckle and a small move average out.
SIDE, CELLS, NEIGHBOURS = 128, 32, 5
# Grey levels. Detail fainter than this is noise, and counts for little.
NOISE = 2
# Neighbouring frames of real sweeps score over 0.85, and unrelated scans under 0.5.
LEAST_LIKENESS = 0.6
# A cell is blank if its pixels span no more levels than video's noise does.
BLANK = 3
# A form, a second pane or a narrower picture blanks or fills more of the screen than this.
MOST_REDRAWN, LEAST_REDRAWING = 0.03, 16


class View(NamedTuple):
    """A small copy of one pane."""

    pixels: np.ndarray
    cells: np.ndarray
    detail: np.ndarray
    """Each cell against its neighbours, so that faint tissue counts as much as the skin does."""

    @classmethod
    def of(cls, grey: np.ndarray) -> Self:
        # Bilinear to twice the size and then halved, which is several times as fast as an area.
        doubled = cv2.resize(grey, (2 * SIDE, 2 * SIDE))
        pixels = cv2.resize(doubled, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        cells = cv2.resize(pixels.astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        window = NEIGHBOURS, NEIGHBOURS
        detail = cells - cv2.blur(cells, window)
        detail = detail / (np.sqrt(cv2.blur(detail * detail, window).clip(0)) + NOISE)
        return cls(pixels, cells, detail.ravel())

    def likeness(self, other: View) -> float:
        """Gives 1 for the same picture and about 0 for unrelated ones, whatever their gain."""
        ours, theirs = self.detail, other.detail
        return float((ours @ theirs + 1) / np.sqrt((ours @ ours + 1) * (theirs @ theirs + 1)))


class Screen(NamedTuple):
    """A small copy of a whole frame and of its panes."""

    shape: tuple[int, ...]
    levels: np.ndarray
    is_blank: np.ndarray
    views: list[View]

    @classmethod
    def of(cls, grey: np.ndarray, panes: Sequence[Box]) -> Self:
        sampled = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        side = SIDE // CELLS
        cell = np.ones((side, side), np.uint8)
        spans = cv2.morphologyEx(sampled, cv2.MORPH_GRADIENT, cell, anchor=(0, 0))[::side, ::side]
        levels = cv2.resize(sampled, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        boxes = [box for box in panes if Box.covering(grey).holds(box)]
        return cls(grey.shape, levels, spans <= BLANK, [View.of(box.of(grey)) for box in boxes])

    def is_cut_from(self, earlier: Screen) -> bool:
        """Tells another scan, depth, layout or form from a probe that has only moved."""
        if self.shape != earlier.shape:
            return True
        changed = cv2.absdiff(self.levels, earlier.levels) > LEAST_REDRAWING
        return bool((changed & (self.is_blank != earlier.is_blank)).mean() > MOST_REDRAWN) or any(
            ours.likeness(theirs) < LEAST_LIKENESS
            for ours, theirs in zip(self.views, earlier.views, strict=True)
        )

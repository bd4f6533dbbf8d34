"""Finds one ultrasound picture inside a scanner frame with margins, text and scales."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import cv2
import numpy as np

from thyroseg.scan_area.tissue import THINNEST_TISSUE, outline_tissue
from thyroseg.scans.box import Box

# Pixels. The sizes of text and speckle in this package are those of a frame up to this large.
SEARCH_SIDE = 1024
# Pixels. Anything smaller is an icon.
SMALLEST_SIDE = 24
# Pixels. A smaller patch may be a bold word, so it is not shown as tissue.
SMALLEST_SHOWN_SIDE = 3 * THINNEST_TISSUE
# Shares of the main patch's area and shorter side. No label or thumbnail is so large.
LARGE_AREA, LARGE_SIDE = 0.2, 0.25
# A share of its area. So small a patch belongs only if it lies straight above or below it.
SMALLEST_AREA = 0.02


@dataclass(frozen=True)
class ScanArea:
    box: Box
    patches: tuple[np.ndarray, ...]
    """Outlines of the tissue, each (N, 2) as x, y in the frame. Text lies outside them."""
    panels: tuple[Box, ...] = ()
    """Boxes with writing in them that the scanner has drawn over the tissue."""
    far_field: int = 0
    """Rows under the box with echoes too faint to be a patch. They are shown, and not measured."""

    @classmethod
    def filling(cls, box: Box) -> Self:
        corners = cv2.convexHull(np.array([*product(box[::2], box[1::2])], np.int32))
        return cls(box, (corners.reshape(-1, 2),))

    @property
    def field(self) -> Box:
        """The field of view."""
        return self.box._replace(bottom=self.box.bottom + self.far_field)

    @property
    def hull(self) -> np.ndarray:
        return cv2.convexHull(np.concatenate(self.patches)).reshape(-1, 2)

    def moved(self, right: int, down: int) -> Self:
        return replace(
            self,
            box=self.box.moved(right, down),
            patches=tuple(patch + np.array([right, down], np.int32) for patch in self.patches),
            panels=tuple(panel.moved(right, down) for panel in self.panels),
        )

    @cached_property
    def tissue(self) -> np.ndarray:
        """In the field: each patch from its top to its bottom, with any cyst or caliper between."""
        tissue = np.zeros((self.field.height, self.field.width), bool)
        rows = np.arange(self.field.height)[:, None]
        for patch in self.patches:
            filled = self._fill(patch)
            top, bottom = filled.argmax(0), len(filled) - filled[::-1].argmax(0)
            tissue |= (rows >= top) & (rows < bottom) & filled.any(0)
        return self._clear_panels(tissue)

    @cached_property
    def beam(self) -> np.ndarray:
        """In the field: all that lies among the patches or under them, however dark."""
        if not self.patches:
            return np.ones((self.field.height, self.field.width), bool)
        # The thin layers of the skin lie just above the patches.
        top = self.hull - np.array([0, THINNEST_TISSUE], np.int32)
        under = np.column_stack([top[:, 0], np.full(len(top), self.field.bottom, np.int32)])
        return self._clear_panels(self._fill(cv2.convexHull(np.concatenate([top, under]))))

    def _fill(self, outline: np.ndarray) -> np.ndarray:
        blank = np.zeros((self.field.height, self.field.width), np.uint8)
        corner = -self.box.left, -self.box.top
        return cv2.fillPoly(blank, [outline], (1,), offset=corner).view(bool)

    def _clear_panels(self, mask: np.ndarray) -> np.ndarray:
        for panel in (panel.overlap(self.field) for panel in self.panels):
            if panel.area:
                panel.moved(-self.box.left, -self.box.top).of(mask)[:] = False
        return mask


def choose_search_step(grey: np.ndarray) -> int:
    """Gives the stride at which a frame is searched.

    A large frame is searched on every second or third pixel, which also shrinks its text.
    """
    return math.ceil(max(grey.shape) / SEARCH_SIDE)


def find_scan_area(grey: np.ndarray) -> ScanArea | None:
    """Finds the one scan in a frame. Gives None for a blank picture, or one with text alone."""
    step = choose_search_step(grey)
    return join_patches(find_patches(grey, step), grey, step)


def find_patches(grey: np.ndarray, step: int) -> list[np.ndarray]:
    """Gives the outlines of the tissue in the frame, largest first."""
    if min(grey.shape) < SMALLEST_SIDE * step:
        return []
    patches = outline_tissue(np.ascontiguousarray(grey[::step, ::step]))
    return sorted((p.reshape(-1, 2) * step for p in patches), key=cv2.contourArea, reverse=True)


def join_patches(patches: list[np.ndarray], grey: np.ndarray, step: int) -> ScanArea | None:
    """Makes one area of the largest patch and those that belong with it."""
    if not patches:
        return None
    main, *others = patches
    box = bound_patches([main, *(p for p in others if _belongs(p, main, step))], grey, step)
    if min(box.width, box.height) < SMALLEST_SIDE:
        return None
    large = [p for p in others if cv2.contourArea(p) >= (SMALLEST_SHOWN_SIDE * step) ** 2]
    return ScanArea(box, (main, *(p for p in large if box.holds(bound_patches([p], grey, step)))))


def bound_patches(patches: list[np.ndarray], grey: np.ndarray, step: int) -> Box:
    """Gives the box that holds the patches."""
    points = np.concatenate(patches)
    (left, top), (right, bottom) = points.min(0).tolist(), (points.max(0) + step).tolist()
    return Box(left, top, min(right, grey.shape[1]), min(bottom, grey.shape[0]))


def _belongs(part: np.ndarray, main: np.ndarray, step: int) -> bool:
    """Tells whether a patch is tissue that a cyst or a shadow has cut off the main one."""
    x, _, width, height = cv2.boundingRect(part)
    main_x, _, main_width, main_height = cv2.boundingRect(main)
    share = cv2.contourArea(part) / cv2.contourArea(main)
    if share > LARGE_AREA and min(width, height) > LARGE_SIDE * min(main_width, main_height):
        return True
    slack = THINNEST_TISSUE * step
    return (
        share > SMALLEST_AREA and x >= main_x - slack and x + width <= main_x + main_width + slack
    )

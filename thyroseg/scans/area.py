"""Finds the ultrasound picture inside a scanner frame with margins, text and scales."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from thyroseg.scans.frame import Box

SEARCH_SIDE = 1024
MARGIN_TOLERANCE = 3
FLAT_RUN = 15
THINNEST_TISSUE = 13
WIDEST_STROKE, STROKE_CONTRAST = 7, 110
NEAR_BLACK = 25
SMALLEST_SIDE = 24


@dataclass(frozen=True)
class ScanArea:
    box: Box
    hull: np.ndarray
    """Convex outline of the tissue, (N, 2) as x, y in the frame. Text lies outside it."""

    @classmethod
    def filling(cls, box: Box) -> Self:
        corners = cv2.convexHull(np.array([*product(box[::2], box[1::2])], np.int32))
        return cls(box, corners.reshape(-1, 2))


def find_scan_area(grey: np.ndarray) -> ScanArea | None:
    """None where nothing looks like tissue, as in a blank picture or one with text alone."""
    step = math.ceil(max(grey.shape) / SEARCH_SIDE)
    if min(grey.shape) < SMALLEST_SIDE * step:
        return None
    tissue = _tissue(np.ascontiguousarray(grey[::step, ::step]))
    outlines, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    main = max(outlines, key=cv2.contourArea)
    parts = [outline for outline in outlines if outline is main or _belongs(outline, main)]
    hull = cv2.convexHull(np.concatenate(parts)).reshape(-1, 2) * step
    (left, top), (right, bottom) = hull.min(0).tolist(), (hull.max(0) + step).tolist()
    box = Box(left, top, min(right, grey.shape[1]), min(bottom, grey.shape[0]))
    return ScanArea(box, hull) if min(box.width, box.height) >= SMALLEST_SIDE else None


def _tissue(grey: np.ndarray) -> np.ndarray:
    """Tissue differs from the margin, varies along a row, and comes in thick patches."""
    # The median wipes out thin strokes, and the JPEG ringing that would fuse lines of text.
    smooth, margin = cv2.medianBlur(grey, 5), _margin_level(grey)
    lit = cv2.absdiff(smooth, np.full_like(smooth, margin)) > MARGIN_TOLERANCE
    # Panels and grey-scale bars are lit, but constant along a row.
    varies = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _row(FLAT_RUN)) > 1
    solid = cv2.morphologyEx((lit & varies).view(np.uint8), cv2.MORPH_CLOSE, _square(3))
    solid[_strokes(grey, margin)] = 0
    solid[_banner_rows(grey, margin)] = 0
    return cv2.morphologyEx(solid, cv2.MORPH_OPEN, _square(THINNEST_TISSUE), borderValue=(0,))


def _strokes(grey: np.ndarray, margin: int) -> np.ndarray:
    """Thin, bright, and beside a gap that is dark for three rows, which speckle seldom is."""
    thin = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _row(WIDEST_STROKE)) > STROKE_CONTRAST
    gap = cv2.erode(cv2.dilate(grey, _row(3).T), _row(WIDEST_STROKE))
    return thin & (gap < min(margin + NEAR_BLACK, 255))


def _banner_rows(grey: np.ndarray, margin: int) -> np.ndarray:
    """Rows that are mostly one bright level, end to end. Their text would pass for tissue."""
    sampled = grey[:, 2::4].astype(np.int16)
    level = np.median(sampled, axis=1, keepdims=True)
    flat = np.abs(sampled - level) <= 1
    is_banner = (level[:, 0] > NEAR_BLACK) & (flat.mean(1) > 0.5) & (flat[:, 0] | flat[:, -1])
    return is_banner & (np.abs(level[:, 0] - margin) > MARGIN_TOLERANCE)


def _margin_level(grey: np.ndarray) -> int:
    """The grey level of most of the border, or black where no level dominates."""
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]).astype(int)
    level = int(np.median(border))
    return level if np.mean(np.abs(border - level) <= MARGIN_TOLERANCE) > 0.6 else 0


def _belongs(part: np.ndarray, main: np.ndarray) -> bool:
    """A dual view's other half belongs, as does tissue cut off by a cyst or a shadow."""
    x, _, width, height = cv2.boundingRect(part)
    main_x, _, main_width, main_height = cv2.boundingRect(main)
    share = cv2.contourArea(part) / cv2.contourArea(main)
    if share > 0.2 and min(width, height) > 0.25 * min(main_width, main_height):
        return True
    in_same_columns = (
        x >= main_x - THINNEST_TISSUE and x + width <= main_x + main_width + THINNEST_TISSUE
    )
    return share > 0.02 and in_same_columns


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _row(length: int) -> np.ndarray:
    return np.ones((1, length), np.uint8)

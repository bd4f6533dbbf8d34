"""Parts of a sample, stretched back to the square: one with its nodules, or one with none.

Both are as narrow, so the stretch does not tell a model which it is looking at.
"""

import cv2
import numpy as np

from thyroseg.scan_area.cropping import (
    NARROWEST_STRIP,
    find_free_strip,
    jitter_box,
    resize_to_square,
    widen_to_window,
)
from thyroseg.scans.box import Box

LOWEST = 0.6


def draw_window_around(mask: np.ndarray, rng: np.random.Generator) -> Box:
    """Draws a window that holds all the nodules."""
    side = len(mask)

    def draw_span(start: int, length: int, smallest: float) -> tuple[int, int]:
        wanted = max(length, round(side * rng.uniform(smallest, 1)))
        first = rng.integers(max(0, start + length - wanted), min(start, side - wanted) + 1)
        return int(first), int(first) + wanted

    x, y, width, height = cv2.boundingRect(mask)
    (left, right), (top, bottom) = (
        draw_span(x, width, NARROWEST_STRIP),
        draw_span(y, height, LOWEST),
    )
    return Box(left, top, right, bottom)


def draw_window_beside(mask: np.ndarray, rng: np.random.Generator) -> Box | None:
    """Draws a window that holds no nodule, or gives None where there is no room."""
    bottom, strip = round(len(mask) * rng.uniform(LOWEST, 1)), find_free_strip(mask)
    return strip._replace(bottom=bottom) if strip else None


def draw_box_window(mask: np.ndarray, rng: np.random.Generator) -> Box:
    """Draws what a boxed model would be shown. A warp may have moved the nodule out."""
    nodule = Box.bounding(mask > 127)
    return widen_to_window(jitter_box(nodule, rng)) if nodule.area else Box.covering(mask)


def enlarge(plane: np.ndarray, window: Box) -> np.ndarray:
    """Stretches a window of the sample to the sample's size."""
    return resize_to_square(window.of(plane), len(plane))

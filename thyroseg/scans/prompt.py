"""A box that a user draws around a nodule, and the window that a boxed model sees for it.

The box always takes the same part of the window, so the picture alone tells the model where it is.
"""

import cv2
import numpy as np

from thyroseg.scans.box import Box

CONTEXT = 1.5
"""The window's width and height over the box's."""
STORED_CONTEXT = 2.25
"""Of a training sample, which leaves room to turn it and to move its box."""
DRAWING_ERROR = 0.1
"""How far a hand puts each side from the nodule's edge, at most, as a share of the nodule."""
SMALLEST_SIDE = 4


def window_around(box: Box, context: float = CONTEXT) -> Box:
    """It may reach past the picture."""
    across, down = (round(side * (context - 1) / 2) for side in (box.width, box.height))
    return Box(box.left - across, box.top - down, box.right + across, box.bottom + down)


def cut_out(pixels: np.ndarray, window: Box) -> np.ndarray:
    """Black where the window reaches past the picture."""
    shown = window.overlap(Box.covering(pixels))
    part = np.zeros((window.height, window.width), pixels.dtype)
    shown.moved(-window.left, -window.top).of(part)[:] = shown.of(pixels)
    return part


def as_drawn(box: Box, rng: np.random.Generator) -> Box:
    """A nodule's own box with each side moved, as a hand would draw it."""
    moves = rng.uniform(-DRAWING_ERROR, DRAWING_ERROR, 4) * np.tile([box.width, box.height], 2)
    return Box(*np.add(box, moves).round().astype(int).tolist())


def nodules_in(mask: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """Each nodule's box, and a mask of it alone. Nobody draws a box around a speck."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [
        (Box(left, top, left + width, top + height), labels == label)
        for label, (left, top, width, height, _) in zip(range(count), stats.tolist(), strict=True)
        if label and min(width, height) >= SMALLEST_SIDE
    ]

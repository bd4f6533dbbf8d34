"""Cuts a window out of a scan, and stretches it to a model's square.

A boxed model sees the window around a box that a user drew. The box always takes the same part of
the window, so the picture alone tells the model where it is.
"""

from collections.abc import Iterable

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
NARROWEST_STRIP, STRIP_MARGIN = 0.3, 0.03
"""Of a strip beside the nodules, and of the gap between them, as shares of the scan's width."""


def widen_to_window(box: Box, context: float = CONTEXT) -> Box:
    """Gives the window that a boxed model sees. It may reach past the picture."""
    across, down = (round(side * (context - 1) / 2) for side in (box.width, box.height))
    return Box(box.left - across, box.top - down, box.right + across, box.bottom + down)


def cut_out(pixels: np.ndarray, window: Box) -> np.ndarray:
    """Copies a window's pixels, with black where it reaches past the picture."""
    shown = window.overlap(Box.covering(pixels))
    part = np.zeros((window.height, window.width), pixels.dtype)
    shown.moved(-window.left, -window.top).of(part)[:] = shown.of(pixels)
    return part


def jitter_box(box: Box, rng: np.random.Generator) -> Box:
    """Moves each side of a nodule's own box, as a hand would draw it."""
    moves = rng.uniform(-DRAWING_ERROR, DRAWING_ERROR, 4) * np.tile([box.width, box.height], 2)
    return Box(*np.add(box, moves).round().astype(int).tolist())


def find_nodules(mask: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """Gives each nodule's box, and a mask of it alone. Nobody draws a box around a speck."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [
        (Box(left, top, left + width, top + height), labels == label)
        for label, (left, top, width, height, _) in zip(range(count), stats.tolist(), strict=True)
        if label and min(width, height) >= SMALLEST_SIDE
    ]


def fill_boxes(boxes: Iterable[Box], shape: tuple[int, ...]) -> np.ndarray:
    """Makes a mask that is true inside the boxes."""
    mask = np.zeros(shape, bool)
    for box in boxes:
        box.of(mask)[:] = True
    return mask


def find_boxes(mask: np.ndarray) -> list[Box]:
    """Gives the box around each connected patch of a mask."""
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:].tolist()
    return [Box(left, top, left + width, top + height) for left, top, width, height, _ in stats]


def resize_to_square(pixels: np.ndarray, size: int) -> np.ndarray:
    """Stretches a picture to a square. It averages where it shrinks, so speckle does not alias."""
    height, width = pixels.shape
    for target, shrinks in (((size, height), width > size), ((size, size), height > size)):
        pixels = cv2.resize(
            pixels, target, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
    return pixels


def find_free_strip(mask: np.ndarray) -> Box | None:
    """Gives the wider strip to the left or right of all nodules, unless it is too narrow."""
    height, width = mask.shape
    left, _, nodules_width, _ = cv2.boundingRect(mask.astype(np.uint8))
    margin = round(STRIP_MARGIN * width)
    strips = Box(0, 0, left - margin, height), Box(left + nodules_width + margin, 0, width, height)
    strip = max(strips, key=lambda strip: strip.width)
    return strip if strip.width >= NARROWEST_STRIP * width else None

"""A rectangle of pixels."""

from typing import NamedTuple

import cv2
import numpy as np


class Box(NamedTuple):
    """`right` and `bottom` are one past the last pixel."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, *boxes: Box) -> Box:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def covering(cls, pixels: np.ndarray) -> Box:
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def bounding(cls, mask: np.ndarray) -> Box:
        """Of a boolean mask's true pixels, and empty without any."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    def has_point(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.bottom, self.left : self.right]

    def moved(self, right: int, down: int) -> Box:
        return Box(self.left + right, self.top + down, self.right + right, self.bottom + down)

    def overlap(self, other: Box) -> Box:
        lefts, tops, rights, bottoms = zip(self, other, strict=True)
        return Box(max(lefts), max(tops), min(rights), min(bottoms))

    def holds(self, other: Box) -> bool:
        return self.overlap(other) == other

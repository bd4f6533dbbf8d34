"""What every reader gives: 8-bit grey pixels and, where the file has it, their size in mm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thyroseg.errors import UserError

MAX_MEGAPIXELS = 64
TOO_LARGE = f"over the limit of {MAX_MEGAPIXELS} megapixels a frame"


class UnreadableScan(UserError):
    """The cause alone: the caller knows the file's name."""


class Spacing(NamedTuple):
    """Millimetres a pixel."""

    x: float
    y: float


class Box(NamedTuple):
    """`right` and `bottom` are one past the last pixel."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.bottom, self.left : self.right]


@dataclass(frozen=True)
class Frame:
    grey: np.ndarray
    calibration: tuple[tuple[Box, Spacing], ...] = ()
    number: int = 1
    count: int = 1

    def spacings_at(self, x: float, y: float) -> set[Spacing]:
        """A dual view has a scale for each side, so the spacing depends on the place."""
        return {
            spacing
            for box, spacing in self.calibration
            if box.left <= x < box.right and box.top <= y < box.bottom
        }


def refuse_if_too_large(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise UnreadableScan(f"{width} x {height} pixels is {TOO_LARGE}")


def to_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Goes by the values, since files keep 10, 12 or 14 bits in 16 without saying so."""
    if pixels.dtype == np.uint8:
        return pixels
    if not np.isfinite(pixels).all():
        raise UnreadableScan("its pixels hold NaN or infinite values")
    if pixels.min() < 0:
        pixels = pixels.astype(np.float64) - float(pixels.min())
    if pixels.dtype.kind == "f":
        pixels = np.rint(pixels * 255 if pixels.max() <= 1 else pixels).astype(np.uint32)
    bits = int(pixels.max()).bit_length()
    return (pixels >> max(bits + bits % 2 - 8, 0)).astype(np.uint8)

"""What every reader gives: 8-bit grey pixels and, where the file has it, their size in mm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.box import Box

MAX_MEGAPIXELS = 64
TOO_LARGE = f"over the limit of {MAX_MEGAPIXELS} megapixels a frame"
# What converters write when they know no size: 1 mm, and a screen's 72 or 96 dots an inch.
PLACEHOLDERS_MM = (1, 25.4 / 72, 25.4 / 96)


class UnreadableScan(UserError):
    """The cause alone: the caller knows the file's name."""


class DamagedScan(UnreadableScan):
    """Its bytes are cut off, or are not what its format allows."""


class NotAScan(UnreadableScan):
    """A sound file of another kind, such as a report or a CT slice."""


class Spacing(NamedTuple):
    """Millimetres a pixel."""

    x: float
    y: float

    @property
    def is_placeholder(self) -> bool:
        return bool(np.isclose(min(self), PLACEHOLDERS_MM, rtol=2e-3).any())


class Calibration(NamedTuple):
    box: Box
    spacing: Spacing
    source: str
    """The attribute of the file that gave it."""


@dataclass(frozen=True)
class Frame:
    grey: np.ndarray
    calibration: tuple[Calibration, ...] = ()
    number: int = 1
    count: int = 1
    colour: np.ndarray | None = None
    """(H, W, 3) RGB, where the file has colour."""
    views: tuple[Box, ...] = ()
    """The parts that the file says are 2D pictures, where it shows more than one thing."""
    aspect: float = 1
    """A pixel's height over its width, for where there is no calibration."""
    patient: str | None = None
    """A hash of the patient's id."""
    is_video: bool = False
    """A player keeps a video's rows, and stretches its oblong pixels across."""
    is_lossy: bool = False
    """Whether its compression has moved its values, as JPEG and video do."""
    stored: np.ndarray | None = None
    """A mask's own whole numbers, where they are deeper than 8 bits."""
    is_damaged: bool = False
    """Whether this one frame of a loop could not be decoded. It is then black."""
    shot: int = 1
    """Counts the cuts in its loop, once they have been found."""


def find_calibration(calibration: Iterable[Calibration], x: float, y: float) -> Calibration | None:
    """Finds the scale at a point, as a dual view has two. Gives None unless those there agree."""
    found = [each for each in calibration if each.box.has_point(x, y)]
    agree = found and np.allclose([each.spacing for each in found], found[0].spacing, rtol=1e-3)
    return found[0] if agree else None


def refuse_if_too_large(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise UnreadableScan(f"{width} x {height} pixels is {TOO_LARGE}")

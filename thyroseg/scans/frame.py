"""What every reader gives: 8-bit grey pixels and, where the file has it, their size in mm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.box import Box

MAX_MEGAPIXELS = 64
TOO_LARGE = f"over the limit of {MAX_MEGAPIXELS} megapixels a frame"


class UnreadableScan(UserError):
    """The cause alone: the caller knows the file's name."""


class NotAScan(UnreadableScan):
    """A sound file of another kind, such as a report or a CT slice."""


class Spacing(NamedTuple):
    """Millimetres a pixel."""

    x: float
    y: float


class Calibration(NamedTuple):
    box: Box
    spacing: Spacing
    source: str
    """The DICOM attribute that gave it."""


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

    def calibrations_at(self, x: float, y: float) -> list[Calibration]:
        """A dual view has a scale for each side, so the spacing depends on the place."""
        return [
            each
            for each in self.calibration
            if each.box.left <= x < each.box.right and each.box.top <= y < each.box.bottom
        ]


def refuse_if_too_large(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise UnreadableScan(f"{width} x {height} pixels is {TOO_LARGE}")

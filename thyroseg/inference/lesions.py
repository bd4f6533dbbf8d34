"""Sums up a nodule over the frames that show it, and gives its volume from two planes."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.inference.rows import COLUMNS, Row

OWN_COLUMNS = ("file", "lesion", "first_frame", "last_frame", "frames_seen", "largest_frame")
NOT_COPIED = (*OWN_COLUMNS, "frame", "note", "interpolated", "status")
OF_MEASURED = tuple(key for key in COLUMNS if key not in NOT_COPIED)
# Later columns go last, so that rows from an earlier release keep their places.
LESION_COLUMNS = (*OWN_COLUMNS, *OF_MEASURED, "measured_frame", "diameter_spread", "status")
# The largest outline is often the model's mistake. A sphere is 97% as wide at this quantile.
MEASURED_QUANTILE = 0.75
MM3_IN_A_ML = 1000


@dataclass(frozen=True)
class Lesion:
    number: int
    frames: tuple[int, ...]
    """Those that it was outlined in."""
    largest: Row
    """Its outline with the largest area."""
    measured: Row
    """Gives its size. Of the outlines that the network drew, that nearest the third quartile."""
    diameter_spread: float | None
    """The interquartile range of its diameters, over the measured one. None in a single frame."""

    @property
    def cells(self) -> dict[str, object]:
        first, last, measured = self.frames[0], self.frames[-1], self.measured
        own = measured.file, self.number, first, last, len(self.frames), self.largest.frame
        return {
            **dict(zip(OWN_COLUMNS, own, strict=True)),
            **{key: getattr(measured, key) for key in OF_MEASURED},
            "measured_frame": measured.frame,
            "diameter_spread": self.diameter_spread,
            "status": measured.status,
        }


def summarise_lesions(rows: Iterable[Row]) -> list[Lesion]:
    """Sums up the rows of one source, with an entry for each lesion."""
    by_number: dict[int, list[Row]] = defaultdict(list)
    for row in rows:
        if row.lesion:
            by_number[row.lesion].append(row)
    return [_summarise(number, own) for number, own in sorted(by_number.items())]


def _summarise(number: int, rows: list[Row]) -> Lesion:
    def get_area(row: Row) -> int:
        return row.area_px or 0

    frames = tuple(sorted({row.frame for row in rows}))
    # A frame's largest piece stands for it.
    whole = list({row.frame: row for row in sorted(rows, key=get_area)}.values())
    area = np.quantile(list(map(get_area, whole)), MEASURED_QUANTILE, method="nearest")
    seen = [row for row in whole if not row.interpolated] or whole
    measured = min(seen, key=lambda row: abs(get_area(row) - area))
    low, high = np.percentile([row.max_diameter_px or 0 for row in whole], [25, 75])
    spread = round(float(high - low) / (measured.max_diameter_px or 1), 3)
    largest = max(rows, key=get_area)
    return Lesion(number, frames, largest, measured, spread if len(frames) > 1 else None)


@dataclass(frozen=True)
class Volume:
    width_mm: float
    depth_mm: float
    length_mm: float
    volume_ml: float
    """Of the ellipsoid with those diameters."""


def volume(transverse: Row, longitudinal: Row) -> Volume:
    """Estimates a nodule's volume from its two planes.

    Both planes show the depth. One that misses the centre reads short, so the larger counts.
    """
    if not (transverse.nodule and longitudinal.nodule):
        raise UserError("a volume needs a nodule's row from each plane")
    width, length = transverse.width_mm, longitudinal.width_mm
    if not (width and length and transverse.height_mm and longitudinal.height_mm):
        raise UserError("a volume needs millimetres in both planes; give each file's spacing")
    depth = max(transverse.height_mm, longitudinal.height_mm)
    return Volume(
        width, depth, length, round(math.pi / 6 * width * depth * length / MM3_IN_A_ML, 4)
    )

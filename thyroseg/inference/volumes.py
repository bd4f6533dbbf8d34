"""A nodule's three diameters and volume, from its outlines in two planes at right angles."""

import math
from dataclasses import dataclass

from thyroseg.common.errors import UserError
from thyroseg.inference.rows import Row

MM3_IN_A_ML = 1000


@dataclass(frozen=True)
class Volume:
    width_mm: float
    depth_mm: float
    length_mm: float
    volume_ml: float
    """Of the ellipsoid with those diameters."""


def volume(transverse: Row, longitudinal: Row) -> Volume:
    """Both planes show the depth. One that misses the centre reads short, so the larger counts."""
    if not (transverse.nodule and longitudinal.nodule):
        raise UserError("a volume needs a nodule's row from each plane")
    width, length = transverse.width_mm, longitudinal.width_mm
    if not (width and length and transverse.height_mm and longitudinal.height_mm):
        raise UserError("a volume needs millimetres in both planes; give each file's spacing")
    depth = max(transverse.height_mm, longitudinal.height_mm)
    return Volume(
        width, depth, length, round(math.pi / 6 * width * depth * length / MM3_IN_A_ML, 4)
    )

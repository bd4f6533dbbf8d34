"""The box around a nodule, where the user gives one."""

from collections.abc import Sequence

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.box import Box
from thyroseg.scans.prompt import SMALLEST_SIDE

GivenBox = Sequence[float] | str


def checked_box(given: GivenBox, shape: tuple[int, int]) -> Box:
    """As text, `left,top,right,bottom`. What lies outside the frame is cut off."""
    try:
        sides = np.array(given.split(",") if isinstance(given, str) else given, float)
    except (TypeError, ValueError):
        sides = np.empty(0)
    if sides.shape != (4,) or not np.isfinite(sides).all():
        raise UserError(f"box {given!r}: give left, top, right and bottom, in pixels")
    height, width = shape
    box = Box(*sides.clip(0, [width, height, width, height]).round().astype(int).tolist())
    if min(box.width, box.height) < SMALLEST_SIDE:
        raise UserError(
            f"box {given!r}: left, top, right and bottom should span {SMALLEST_SIDE} pixels or "
            f"more each way, within the frame of {width} x {height}"
        )
    return box

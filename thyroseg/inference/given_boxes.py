"""The boxes that a user gives: around a nodule, or around the scan."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.box import Box
from thyroseg.scans.given_layout import GivenLayout
from thyroseg.scans.panes import SMALLEST_PANE
from thyroseg.scans.prompt import SMALLEST_SIDE

GivenBox = Sequence[float] | str
GivenArea = GivenBox | Sequence[Sequence[float]]
WHOLE = "whole"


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


def checked_layout(area: GivenArea | None = None, panes: int | str | None = None) -> GivenLayout:
    """`area` is "whole", a box, or a box for each pane. As text, semicolons part the boxes."""
    if str(panes) not in ("None", "1", "2"):
        raise UserError(f"panes {panes!r}: give 1 or 2, or give an area for each pane")
    count = None if panes is None else int(panes)
    if area is None or (isinstance(area, str) and area == WHOLE):
        return GivenLayout(is_whole=area is not None, panes=count)
    try:
        given = [each.split(",") for each in area.split(";")] if isinstance(area, str) else area
        sides = np.array(given, float, ndmin=2)
    except (TypeError, ValueError):
        sides = np.empty(0)
    if sides.shape[1:] != (4,) or not (np.isfinite(sides) & (sides >= 0)).all():
        raise UserError(f"area {area!r}: give left, top, right and bottom in pixels, or {WHOLE}")
    boxes = tuple(Box(*map(round, each)) for each in sides.tolist())
    if any(min(box.width, box.height) < SMALLEST_PANE for box in boxes):
        raise UserError(f"area {area!r}: it should span {SMALLEST_PANE} pixels or more each way")
    if any(one.overlap(other).area for one, other in combinations(boxes, 2)):
        raise UserError(f"area {area!r}: the panes overlap")
    if len(boxes) > 1 and count not in (None, len(boxes)):
        raise UserError(f"{len(boxes)} areas are {len(boxes)} panes, and not {count}")
    return GivenLayout(boxes, panes=count)

"""Checks what a user gives beside a scan: its spacing, a nodule's box, or the scan's area."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scan_area.cropping import SMALLEST_SIDE
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scan_area.panes import SMALLEST_PANE
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Spacing

GivenBox = Sequence[float] | str
GivenArea = GivenBox | Sequence[Sequence[float]]
WHOLE = "whole"
MAX_SPACING_MM = 10
GivenSpacing = float | Sequence[float] | str


def check_box(given: GivenBox, shape: tuple[int, int]) -> Box:
    """Checks a box, which as text is `left,top,right,bottom`, and cuts it to the frame."""
    try:
        sides = np.array(given.split(",") if isinstance(given, str) else given, float)
    except TypeError, ValueError:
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


def check_layout(area: GivenArea | None = None, panes: int | str | None = None) -> GivenLayout:
    """Checks an area: "whole", a box, or a box for each pane, parted by semicolons in text."""
    if str(panes) not in ("None", "1", "2"):
        raise UserError(f"panes {panes!r}: give 1 or 2, or give an area for each pane")
    count = None if panes is None else int(panes)
    if area is None or (isinstance(area, str) and area == WHOLE):
        return GivenLayout(is_whole=area is not None, panes=count)
    try:
        given = [each.split(",") for each in area.split(";")] if isinstance(area, str) else area
        sides = np.array(given, float, ndmin=2)
    except TypeError, ValueError:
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


def parse_spacing_field(text: str) -> Spacing | None:
    """Reads a field as people type it, such as `0,08` or `0.08 mm`. It may be left empty."""
    plain = re.sub(r"(?<=\d),(?=\d)", ".", text.lower()).replace("mm", "").strip()
    return check_spacing(plain) if text.strip() else None


def check_spacing(given: GivenSpacing) -> Spacing:
    """Checks a spacing such as `0.08` or `0.08x0.1`. A comma could mean either, and is refused."""
    is_text = isinstance(given, str)
    try:
        values = np.array(str(given).lower().split("x") if is_text else given, float).ravel()
    except TypeError, ValueError:
        values = np.empty(0)
    if len(values) not in (1, 2) or not ((values > 0) & (values <= MAX_SPACING_MM)).all():
        pair = "0.08x0.1" if is_text else "(0.08, 0.1)"
        raise UserError(
            f"spacing {given!r}: give millimetres a pixel, as 0.08, or {pair} for across x down"
        )
    return Spacing(float(values[0]), float(values[-1]))

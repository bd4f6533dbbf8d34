"""Draws a frame's regions as the nodule's outlines and boxes, and says why any region is unused."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from thyroseg.ingest.formats.region import Marks, NoNodule, Region
from thyroseg.ingest.formats.shapes import bound_calipers
from thyroseg.scan_area.cropping import SMALLEST_SIDE, fill_boxes
from thyroseg.scans.box import Box
from thyroseg.settings.fetch import Labels

# A share of a box. An ellipse fills 0.79 of its own, and a neighbour's corner far less than this.
OUTLINED = 0.3
NO_PIXEL = "it marks no pixel of the picture"
ALSO_OUTLINED = "its nodule has an outline too"


@dataclass
class Drawing:
    outlines: np.ndarray
    boxes: list[Box] = field(default_factory=list)
    """Around the nodules that have no outline."""
    used: list[Box] = field(default_factory=list)
    """Where each annotation lies that went into it."""
    unused: list[str] = field(default_factory=list)
    """The cause for each of the others."""

    @cached_property
    def marked(self) -> np.ndarray:
        """The outlines and the filled boxes."""
        return self.outlines | fill_boxes(self.boxes, self.outlines.shape)


def draw_nodules(marks: Marks, chosen: Labels | None, shape: tuple[int, ...]) -> Drawing:
    """Paints the regions of the chosen labels in order, or of any label if none is chosen."""
    drawing, wanted = Drawing(np.zeros(shape, bool)), list[Region]()
    for region in marks.regions:
        label = region.label
        if region.is_presumed:
            if chosen and label.is_among(chosen):
                drawing.outlines |= region.draw()
        elif label.erases:
            _paint(region, drawing)
        elif chosen and not label.is_among(chosen):
            drawing.unused.append(f"its label is {label.kind or label.value}, and not the nodule's")
        else:
            wanted.append(region)
            if region.box is None and region.line is None:
                _paint(region, drawing)
    for box in (region.box for region in wanted if region.box):
        _add_box(box, 1, drawing)
    _add_calipers([region.line for region in wanted if region.line is not None], drawing)
    if wanted and not (drawing.boxes or drawing.outlines.any()):
        raise NoNodule("its nodule marks no pixel of the picture, or lies under a background shape")
    return drawing


def _paint(region: Region, drawing: Drawing) -> None:
    mask = np.ascontiguousarray(region.draw())
    drawing.outlines = drawing.outlines & ~mask if region.label.erases else drawing.outlines | mask
    if (extent := Box.bounding(mask)).area:
        drawing.used.append(extent)
    else:
        drawing.unused.append(NO_PIXEL)


def _add_box(box: Box, annotations: int, drawing: Drawing) -> None:
    if min(box.width, box.height) < SMALLEST_SIDE:  # A stray click.
        drawing.unused += [f"its box is under {SMALLEST_SIDE} pixels a side"] * annotations
    elif box.of(drawing.outlines).mean() >= OUTLINED:
        drawing.unused += [ALSO_OUTLINED] * annotations
    else:
        drawing.boxes.append(box)
        drawing.used += [box] * annotations


def _add_calipers(lines: list[np.ndarray], drawing: Drawing) -> None:
    """Makes a box of each two lines that cross."""
    single, shape = set(range(len(lines))), drawing.outlines.shape
    for one, other in combinations(range(len(lines)), 2):
        if {one, other} <= single and (box := bound_calipers(lines[one], lines[other], shape)):
            single -= {one, other}
            _add_box(box, 2, drawing)
    for index in single:
        x, y = lines[index].mean(0).clip(0, np.subtract(shape[::-1], 1)).astype(int)
        if not drawing.outlines[y, x]:
            raise NoNodule("a caliper's line crosses no other, so the nodule's width is unknown")
        drawing.unused.append(ALSO_OUTLINED)

"""One frame through a model, pane by pane."""

import itertools
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.inference.measurement import Nodule, Ruler, measure
from thyroseg.inference.rows import Row
from thyroseg.scans.area import ScanArea
from thyroseg.scans.box import Box
from thyroseg.scans.colour import OVERLAID, overlaid_panes
from thyroseg.scans.frame import Frame, Spacing
from thyroseg.scans.grid import Segmentation
from thyroseg.scans.panes import find_panes


class Pane(NamedTuple):
    area: ScanArea
    result: Segmentation | None
    """None where colour covers it."""
    nodules: list[Nodule]


@dataclass(frozen=True, eq=False)
class FramePrediction:
    number: int
    """Counts from 1."""
    count: int
    """Of the frames in its source."""
    rows: list[Row]
    """As in `nodules.csv`: one for each nodule, and one with a note for each pane without any."""
    grey: np.ndarray = field(repr=False)
    """(H, W) uint8: the frame as it was read."""
    mask: np.ndarray | None = field(repr=False)
    """(H, W) bool. None where colour covers every pane, as an empty one would say "no nodule"."""
    panes: list[Pane] = field(repr=False)

    @property
    def probability(self) -> np.ndarray | None:
        """(H, W) float32, and 0 outside the panes that the model saw. None where `mask` is."""
        if self.mask is None:
            return None
        maps = (pane.result.probability for pane in self.panes if pane.result)
        return reduce(np.maximum, maps, np.zeros(self.mask.shape, np.float32))

    @property
    def nodules(self) -> list[Row]:
        return [row for row in self.rows if row.nodule]

    @property
    def outlines(self) -> list[np.ndarray]:
        """Of each of `nodules`: (N, 2) as x, y in the frame."""
        return [nodule.outline for pane in self.panes for nodule in pane.nodules]

    @property
    def box(self) -> Box:
        """The part of the frame that holds the panes."""
        boxes = [pane.area.box for pane in self.panes]
        return Box.around(*boxes) if boxes else Box.covering(self.grey)

    def rows_naming(self, file: str, mask: str) -> list[Row]:
        """For a caller that saves the mask."""
        saved = None if self.mask is None else mask
        return [replace(row, file=file, mask=saved) for row in self.rows]


def predict_frame(
    model: Model, frame: Frame, spacing: Spacing | None = None, file: str | None = None
) -> FramePrediction:
    ruler, areas = Ruler(frame, spacing), find_panes(frame.grey, frame.views)
    panes, mask = [], np.zeros(frame.grey.shape, bool)
    for area, is_overlaid in zip(areas, overlaid_panes(frame, areas), strict=True):
        result = None if is_overlaid else model.segment(frame.grey, area.box)
        panes.append(Pane(area, result, measure(result, ruler) if result else []))
        if result:
            mask |= result.mask
    has_mask = not panes or any(pane.result for pane in panes)
    rows = _rows(panes, ruler, Row(file=file, frame=frame.number, model=model.name))
    return FramePrediction(
        frame.number, frame.count, rows, frame.grey, mask if has_mask else None, panes
    )


def _rows(panes: list[Pane], ruler: Ruler, blank: Row) -> list[Row]:
    rows, numbers = [], itertools.count(1)
    for number, pane in enumerate(panes, start=1):
        in_pane = replace(blank, pane=number)
        if not pane.result:
            rows.append(replace(in_pane, note=f"not measured: {OVERLAID}"))
        elif not pane.nodules:
            box = pane.area.box
            pixel = ruler.at(box.left + box.width / 2, box.top + box.height / 2)
            cells = pixel.cells if pixel else {}
            rows.append(replace(in_pane, nodule=0, area_px=0, note="no nodule found", **cells))
        for nodule in pane.nodules:
            rows.append(replace(in_pane, nodule=next(numbers), **nodule.measurements))
    return rows or [replace(blank, note="no scan found")]

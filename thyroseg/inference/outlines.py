"""What was found in one frame, without its pixels. Masks, rows and formats are all made of this."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from thyroseg.common.journal import Status
from thyroseg.inference.measurement import Ruler, measure
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.rows import Row
from thyroseg.scan_area.colour import OVERLAID
from thyroseg.scans.box import Box

LOW_AGREEMENT = 0.8
DAMAGED = "not measured: the frame is damaged"


class Pane(NamedTuple):
    box: Box
    is_measured: bool
    """False where colour covers it."""
    agreement: float | None = None
    has_deletion: bool = False


@dataclass(frozen=True, eq=False)
class FrameOutlines:
    file: str | None
    number: int
    """Counts from 1."""
    count: int
    """Of the frames in its source."""
    shape: tuple[int, int] = field(repr=False)
    model: str
    ruler: Ruler = field(repr=False)
    panes: tuple[Pane, ...] = field(repr=False)
    found: tuple[Nodule, ...] = field(repr=False)
    """Pane by pane, largest first."""
    is_box_only: bool = field(repr=False, default=False)
    """Whether the model looked in a user's box alone, which says nothing of the other panes."""
    shot: int = field(repr=False, default=1)
    """No lesion goes on from one shot of a loop to the next."""
    is_interpolated: bool = field(repr=False, default=False)
    is_damaged: bool = field(repr=False, default=False)
    status: Status = field(repr=False, default="unchecked")

    @property
    def has_mask(self) -> bool:
        """Not under colour or in a damaged frame, as an empty mask would say "no nodule"."""
        if self.is_damaged:
            return False
        return not self.panes or any(pane.is_measured for pane in self.panes)

    @cached_property
    def mask(self) -> np.ndarray | None:
        """(H, W) bool."""
        return self.painted(self.found) if self.has_mask else None

    @cached_property
    def rows(self) -> list[Row]:
        """As in `nodules.csv`: one for each nodule, and a note for each pane without any."""
        blank = Row(file=self.file, frame=self.number, model=self.model, status=self.status)
        rows = [
            row
            for number, pane in enumerate(self.panes, start=1)
            for row in self._rows_of(pane, replace(blank, pane=number))
        ]
        if self.is_box_only:
            return [row for row in rows if row.nodule]
        return rows or [replace(blank, note=DAMAGED if self.is_damaged else "no scan found")]

    @property
    def nodules(self) -> list[Row]:
        return [row for row in self.rows if row.nodule]

    @property
    def outlines(self) -> list[np.ndarray]:
        """Of each of `nodules`: (N, 2) as x, y in the frame."""
        return [nodule.outline for nodule in self.found]

    @property
    def box(self) -> Box:
        """The part of the frame that holds the panes."""
        boxes = [pane.box for pane in self.panes]
        return Box.around(*boxes) if boxes else Box(0, 0, self.shape[1], self.shape[0])

    @property
    def is_corrected(self) -> bool:
        has_deletion = any(pane.has_deletion for pane in self.panes)
        return has_deletion or any(nodule.corrected for nodule in self.found)

    def painted(self, nodules: Iterable[Nodule]) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        for nodule in nodules:
            nodule.paint(mask)
        return mask

    def with_nodules(self, nodules: Iterable[Nodule]) -> Self:
        return replace(self, found=tuple(sorted(nodules, key=lambda each: (each.pane, -each.area))))

    def without_pixels(self) -> FrameOutlines:
        """Drops the pixels, so that a whole loop's frames can be kept."""
        return FrameOutlines(*(getattr(self, name) for name in FrameOutlines.__dataclass_fields__))

    def stem_in(self, stem: str) -> str:
        """Names its pictures, from the stem of its source."""
        return f"{stem}_frame{self.number:04d}" if self.count > 1 else stem

    def rows_naming(self, file: str, mask: str) -> list[Row]:
        """Gives its rows with these names in them, for a caller that saves the mask."""
        saved = mask if self.has_mask else None
        return [replace(row, file=file, mask=saved) for row in self.rows]

    def _rows_of(self, pane: Pane, blank: Row) -> list[Row]:
        if not pane.is_measured:
            return [replace(blank, note=f"not measured: {OVERLAID}")]
        if pane.agreement is not None:
            review = "the ensemble's members disagree" if pane.agreement < LOW_AGREEMENT else None
            blank = replace(blank, agreement=round(pane.agreement, 3), review=review)
        blank = replace(blank, interpolated="yes" if self.is_interpolated else None)
        rows = [
            replace(
                blank,
                nodule=number,
                lesion=nodule.lesion,
                confidence=nodule.confidence,
                corrected=nodule.corrected,
                interpolated=None if nodule.corrected else blank.interpolated,
                note="an outline beside it was deleted" if pane.has_deletion else None,
                model=nodule.model,
                **measure(nodule, self.ruler),
            )
            for number, nodule in enumerate(self.found, start=1)
            if nodule.pane == blank.pane
        ]
        if rows:
            return rows
        pixel = self.ruler.at(*pane.box.centre)
        empty = replace(blank, nodule=0, area_px=0, **(pixel.cells if pixel else {}))
        corrected = "deleted" if pane.has_deletion else None
        return [replace(empty, note="no nodule found", corrected=corrected)]

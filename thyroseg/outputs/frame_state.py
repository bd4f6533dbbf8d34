"""A frame's outlines as JSON, as a results folder stores them and as the page holds them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from thyroseg.common.frozen import Frozen
from thyroseg.common.journal import Status
from thyroseg.inference.measurement import Ruler
from thyroseg.inference.nodule import Correction, Nodule
from thyroseg.inference.outlines import FrameOutlines, Pane
from thyroseg.scans.box import Box
from thyroseg.scans.frame import MAX_MEGAPIXELS, Calibration, Spacing

Positive = Annotated[int, Field(gt=0)]


class NoduleState(Frozen):
    box: Box
    runs: list[Annotated[int, Field(ge=0)]]
    """Of the box's pixels, row by row: so many outside the nodule, so many inside, and so on."""
    pane: Positive
    model: str
    confidence: float | None
    corrected: Correction | None
    lesion: Positive | None
    drawn: Box | None = None

    @classmethod
    def of(cls, nodule: Nodule) -> Self:
        flat = nodule.mask.ravel()
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        runs = np.diff(changes, prepend=0, append=flat.size).tolist()
        return cls(runs=runs, **{k: getattr(nodule, k) for k in cls.model_fields if k != "runs"})

    @model_validator(mode="after")
    def _fills_its_box(self) -> Self:
        if sum(self.runs) != self.box.area or not any(self.runs[1::2]):
            raise ValueError("its runs do not fill its box")
        return self

    def restored(self) -> Nodule:
        flat = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        mask = flat.reshape(self.box.height, self.box.width)
        return Nodule(mask=mask, **{key: value for key, value in self if key != "runs"})


class FrameState(Frozen):
    number: Positive
    count: Positive
    shape: tuple[Positive, Positive]
    model: str
    calibration: tuple[Calibration, ...]
    aspect: float = Field(gt=0)
    is_video: bool
    shot: int
    is_interpolated: bool
    is_damaged: bool
    panes: tuple[Pane, ...]
    nodules: tuple[NoduleState, ...]

    @classmethod
    def of(cls, frame: FrameOutlines) -> Self:
        return cls(
            number=frame.number,
            count=frame.count,
            shape=frame.shape,
            model=frame.model,
            calibration=frame.ruler.calibration,
            aspect=frame.ruler.aspect,
            is_video=frame.ruler.is_video,
            shot=frame.shot,
            is_interpolated=frame.is_interpolated,
            is_damaged=frame.is_damaged,
            panes=frame.panes,
            nodules=tuple(map(NoduleState.of, frame.found)),
        )

    @model_validator(mode="after")
    def _lies_in_its_frame(self) -> Self:
        whole = Box(0, 0, self.shape[1], self.shape[0])
        boxes = [*(pane.box for pane in self.panes), *(nodule.box for nodule in self.nodules)]
        if whole.area > MAX_MEGAPIXELS * 1_000_000:
            raise ValueError(f"it is over {MAX_MEGAPIXELS} megapixels")
        if not all(box.area and whole.holds(box) for box in boxes):
            raise ValueError("a box lies outside the frame")
        if not all(
            n.pane <= len(self.panes) and self.panes[n.pane - 1].is_measured for n in self.nodules
        ):
            raise ValueError("a nodule lies in no measured pane")
        if not all(min(each.spacing) > 0 for each in self.calibration):
            raise ValueError("a spacing is not positive")
        return self

    def restore(self, file: str, spacing: Spacing | None, status: Status) -> FrameOutlines:
        """Rebuilds the frame's outlines."""
        return FrameOutlines(
            file=file,
            number=self.number,
            count=self.count,
            shape=self.shape,
            model=self.model,
            ruler=Ruler(self.calibration, self.aspect, spacing, self.is_video),
            panes=self.panes,
            found=(),
            shot=self.shot,
            is_interpolated=self.is_interpolated,
            is_damaged=self.is_damaged,
            status=status,
        ).with_nodules(nodule.restored() for nodule in self.nodules)

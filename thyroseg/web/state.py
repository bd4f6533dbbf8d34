"""A frame's outlines as JSON. The browser holds them, so that the server keeps nothing."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.inference.measurement import Ruler
from thyroseg.inference.nodule import Correction, Nodule
from thyroseg.inference.outlines import FrameOutlines, Pane
from thyroseg.scans.box import Box
from thyroseg.scans.frame import MAX_MEGAPIXELS, Calibration, Spacing

# The whole answer is held in memory, here and in the browser.
MAX_FRAMES, MAX_TOTAL_MEGAPIXELS = 1000, 1000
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


def restore_frames(
    states: Sequence[FrameState], file: str | None, spacing: Spacing | None
) -> list[FrameOutlines]:
    """Rebuilds the outlines that the page has sent back."""
    covered = sum(
        max(state.shape[0] * state.shape[1], sum(nodule.box.area for nodule in state.nodules))
        for state in states
    )
    require_within_limits(len(states), covered)
    numbers = [state.number for state in states]
    if numbers != sorted(set(numbers)):
        raise UserError("the frames are not in order")
    return [
        FrameOutlines(
            file=file,
            number=state.number,
            count=state.count,
            shape=state.shape,
            model=state.model,
            ruler=Ruler(state.calibration, state.aspect, spacing, state.is_video),
            panes=state.panes,
            found=(),
            shot=state.shot,
            is_interpolated=state.is_interpolated,
            is_damaged=state.is_damaged,
        ).with_nodules(nodule.restored() for nodule in state.nodules)
        for state in states
    ]


def require_within_limits(frames: int, pixels: int) -> None:
    if frames > MAX_FRAMES or pixels > MAX_TOTAL_MEGAPIXELS * 1_000_000:
        raise UserError(
            f"the page takes up to {MAX_FRAMES} frames and {MAX_TOTAL_MEGAPIXELS} megapixels "
            "a file; use thyroseg predict"
        )

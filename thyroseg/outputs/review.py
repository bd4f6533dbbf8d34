"""All that is known of one file: its outlines, and what a person has said of them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from thyroseg.common.frozen import Frozen
from thyroseg.common.journal import LABELLED, Status
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.frame_state import FrameState, Positive
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Spacing

Decision = Literal["unchecked", "accepted", "skipped"]
Plane = Literal["transverse", "longitudinal"]


class Mark(Frozen):
    """Says that an outline is one plane of a nodule whose volume is wanted."""

    pair: str = Field(max_length=40)
    plane: Plane
    frame: Positive
    box: Box
    """Of the outline. It moves along when that is corrected."""


class Review(Frozen):
    format: Literal[1] = 1
    frames: tuple[FrameState, ...] = Field(min_length=1)
    layout: GivenLayout = GivenLayout()
    decision: Decision = "unchecked"
    revision: int = 0
    """Counts the changes to the three above, so that one to an older state is known as such."""
    spacing: Spacing | None = None
    has_own_spacing: bool = False
    """Whether it was typed for this file, and not for all."""
    marks: tuple[Mark, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        numbers = [state.number for state in self.frames]
        if numbers != list(range(1, len(numbers) + 1)):
            raise ValueError("the frames are not in order")
        if any(mark.frame > len(numbers) for mark in self.marks):
            raise ValueError("a pair's frame is not among them")
        if self.spacing and min(self.spacing) <= 0:
            raise ValueError("the spacing is not positive")
        return self

    @property
    def status(self) -> Status:
        is_corrected = any(
            any(pane.has_deletion for pane in state.panes)
            or any(nodule.corrected for nodule in state.nodules)
            for state in self.frames
        )
        return "corrected" if is_corrected and self.decision != "skipped" else self.decision

    @property
    def is_worked_on(self) -> bool:
        return bool(self.revision or self.has_own_spacing or self.marks)

    def restore_frames(self, file: str) -> list[FrameOutlines]:
        """Rebuilds each frame's outlines, for the file of that name."""
        status = self.status
        return [state.restore(file, self.spacing, status) for state in self.frames]


def is_a_label(frame: FrameOutlines) -> bool:
    """Tells whether a frame's mask may be trained on. Nobody checks a clip's empty frames."""
    was_measured = any(pane.is_measured for pane in frame.panes)
    return frame.status in LABELLED and was_measured and (frame.count == 1 or bool(frame.found))

"""What every format is written from."""

from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

from thyroseg.common.errors import UserError
from thyroseg.inference.lesions import Lesion, summarise_lesions
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.scan_area.colour import OVERLAID
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scans.frame import Spacing
from thyroseg.scans.sources import Source

FOR_RESEARCH = "for research only"


class NoValidObject(UserError):
    """The cause alone: the caller knows the file's name."""


class Output(NamedTuple):
    name: str
    """Its path in the output folder."""
    write: Callable[[IO[bytes]], object]


class Subject(NamedTuple):
    source: Source
    name: str
    stem: str
    frames: Sequence[FrameOutlines]
    """All of the source's, or the one that a box was drawn in."""
    layout: GivenLayout = GivenLayout()

    @property
    def lesions(self) -> list[Lesion]:
        return summarise_lesions(row for frame in self.frames for row in frame.rows)

    @property
    def measured_frames(self) -> list[FrameOutlines]:
        """An object without outlines says that there is no nodule, so a model must have looked."""
        frames = [each for each in self.frames if any(pane.is_measured for pane in each.panes)]
        if not frames:
            has_panes = any(frame.panes for frame in self.frames)
            raise NoValidObject(OVERLAID if has_panes else "no scan was found in it")
        return frames

    @property
    def spacing(self) -> Spacing | None:
        """For a format that has one. None too where a dual view's nodules have two scales."""
        rows = [row for frame in self.frames for row in frame.rows if row.nodule is not None]
        measured = [row for row in rows if row.nodule] or rows
        (x, y), *others = {(row.spacing_x_mm, row.spacing_y_mm) for row in measured}
        return Spacing(x, y) if x and y and not others else None

    @property
    def origin(self) -> str:
        """Each format carries this."""
        how = "corrected" if any(frame.is_corrected for frame in self.frames) else "automatic"
        return f"thyroseg, {how}, {FOR_RESEARCH}"

"""`thyroseg.predict`. The command and the server take its frames one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from os import PathLike
from pathlib import Path

from thyroseg.bundle.model import Model, load_model, require_boxed_model, require_whole_scan_model
from thyroseg.common.errors import UserError
from thyroseg.inference.formats import save_formats
from thyroseg.inference.formats.subject import Subject
from thyroseg.inference.frame_prediction import FramePrediction, outline_in_box, start_prediction
from thyroseg.inference.given_boxes import GivenArea, GivenBox, checked_box, checked_layout
from thyroseg.inference.lesions import Lesion, lesions_of
from thyroseg.inference.looks import outline_frames
from thyroseg.inference.rows import Row
from thyroseg.inference.spacing import GivenSpacing, checked_spacing
from thyroseg.inference.tracking import number_corrected, track_lesions
from thyroseg.scans.area import ScanArea
from thyroseg.scans.frame import Frame, Spacing
from thyroseg.scans.given_layout import GivenLayout
from thyroseg.scans.listing import without_extension
from thyroseg.scans.loops import frames_with_panes
from thyroseg.scans.sources import Source, frames_of, heed_stop, name_of

GivenModel = Model | str | PathLike[str]


@dataclass(frozen=True, eq=False)
class Prediction:
    frames: list[FramePrediction]
    source: Source = field(repr=False)
    layout: GivenLayout = field(repr=False, default_factory=GivenLayout)

    @property
    def nodules(self) -> list[Row]:
        """One for each nodule in each frame."""
        return [nodule for frame in self.frames for nodule in frame.nodules]

    @property
    def rows(self) -> list[Row]:
        """As in `nodules.csv`: the nodules, and a note for each pane without any."""
        return [row for frame in self.frames for row in frame.rows]

    @property
    def lesions(self) -> list[Lesion]:
        """One for each nodule, however many frames show it."""
        return lesions_of(self.rows)

    def save(self, folder: str | PathLike[str], format: str) -> list[Path]:
        """Writes "dicom-seg", "dicom-sr", "nrrd" or "coco". It replaces no file."""
        name = name_of(self.source) or "scan"
        stem = without_extension(Path(name))
        subject = Subject(self.source, name, stem, self.frames, self.layout)
        return save_formats(subject, format, Path(folder))


def predict(
    source: Source,
    model: GivenModel | None = None,
    spacing: GivenSpacing | None = None,
    *,
    box: GivenBox | None = None,
    frame: int | None = None,
    area: GivenArea | None = None,
    panes: int | None = None,
) -> Prediction:
    """Outlines and measures the nodules in a file, a NumPy array or a pydicom data set.

    `model` is what `load_model` takes or gives. `spacing` is millimetres a pixel, as one number
    or as (across, down), and is used where the source has no calibration of its own.

    With `box`, as (left, top, right, bottom), only the nodule in it is outlined, and `model` is
    a boxed one. In a loop, `frame` says which frame the box is in, counting from 1.

    `area` overrules the scan area: (left, top, right, bottom), a list of these with one for each
    pane, or "whole". `panes` is 1 to keep the picture whole, or 2 to part it.
    """
    layout, millimetres = checked_layout(area, panes), _millimetres(spacing)
    if box is None:
        if frame is not None:
            raise UserError("frame says where a box lies; give the box too")
        frames = outline_source(source, _loaded(model or "accurate"), millimetres, layout)
        return Prediction(list(frames), source, layout)
    loaded = _shipped_boxed_model() if model is None else require_boxed_model(_loaded(model))
    found = _frame_of(source, frame, layout)
    chosen = start_prediction(*found, loaded, millimetres, name_of(source))
    result = outline_in_box(chosen, loaded, checked_box(box, chosen.shape))
    return Prediction(number_corrected([result]), source, layout)


def predict_frames(
    source: Source,
    model: GivenModel = "accurate",
    spacing: GivenSpacing | None = None,
    *,
    area: GivenArea | None = None,
    panes: int | None = None,
) -> Iterator[FramePrediction]:
    """Like `predict` without a box, a frame at a time, so that a long loop fills no memory."""
    millimetres, layout = _millimetres(spacing), checked_layout(area, panes)
    return outline_source(source, _loaded(model), millimetres, layout)


def outline_source(
    source: Source, model: Model, spacing: Spacing | None, layout: GivenLayout
) -> Iterator[FramePrediction]:
    """Does the work of `predict_frames`, from arguments that have been checked."""
    model, name = require_whole_scan_model(model), name_of(source)
    frames = heed_stop(source, frames_with_panes(partial(frames_of, source), layout))
    started = (start_prediction(*each, model, spacing, name) for each in frames)
    return track_lesions(outline_frames(started, model))


@cache
def _shipped_boxed_model() -> Model:
    """Kept loaded, since boxes come one after another."""
    return load_model("boxed")


def _loaded(model: GivenModel) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _millimetres(spacing: GivenSpacing | None) -> Spacing | None:
    return None if spacing is None else checked_spacing(spacing)


def _frame_of(
    source: Source, number: int | None, layout: GivenLayout
) -> tuple[Frame, list[ScanArea]]:
    for frame, areas in frames_with_panes(partial(frames_of, source), layout):
        if number is None and frame.count > 1:
            raise UserError(f"the scan has {frame.count} frames; say which frame the box is in")
        if number in (None, frame.number):
            return frame, areas
        if number not in range(1, frame.count + 1):
            break
    raise UserError(f"frame {number!r}: the scan has frames 1 to {frame.count}")

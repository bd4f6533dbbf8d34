"""`thyroseg.predict` and `thyroseg.predict_frames`, and what they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path

from thyroseg.bundle.model import Model, load_model, require_boxed_model
from thyroseg.common.errors import UserError
from thyroseg.inference.arguments import (
    GivenArea,
    GivenBox,
    GivenSpacing,
    check_box,
    check_layout,
    check_spacing,
)
from thyroseg.inference.frame_prediction import FramePrediction, outline_in_box, start_prediction
from thyroseg.inference.lesions import Lesion, summarise_lesions
from thyroseg.inference.outlining import outline_source, read_frame
from thyroseg.inference.prompting import outline_lesion
from thyroseg.inference.rows import Row
from thyroseg.inference.tracking import number_corrected
from thyroseg.outputs.formats import save_formats
from thyroseg.outputs.formats.subject import Subject
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.frame import Spacing
from thyroseg.scans.listing import drop_extension
from thyroseg.scans.sources import Source, name_source, read_source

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
        return summarise_lesions(self.rows)

    def save(self, folder: str | PathLike[str], format: str) -> list[Path]:
        """Writes "dicom-seg", "dicom-sr", "nrrd" or "coco". It replaces no file."""
        name = name_source(self.source) or "scan"
        stem = drop_extension(Path(name))
        subject = Subject(self.source, name, stem, self.frames, self.layout)
        return save_formats(subject, format, Path(folder))


def predict(
    source: Source,
    model: GivenModel | None = None,
    spacing: GivenSpacing | None = None,
    *,
    box: GivenBox | None = None,
    frame: int | None = None,
    boxes: Mapping[int, GivenBox] | None = None,
    area: GivenArea | None = None,
    panes: int | None = None,
) -> Prediction:
    """Outlines and measures the nodules in a file, a NumPy array or a pydicom data set.

    `model` is what `load_model` takes or gives. `spacing` is millimetres a pixel, as one number
    or as (across, down), and is used where the source has no calibration of its own.

    With `box`, as (left, top, right, bottom), only the nodule in it is outlined, and `model` is
    a boxed one. In a loop, `frame` says which frame the box is in, counting from 1.

    With `boxes`, as {frame: box}, one lesion is outlined through the loop. A single box is
    followed both ways, and boxes on its first and last frames set its extent.

    `area` overrules the scan area: (left, top, right, bottom), a list of these with one for each
    pane, or "whole". `panes` is 1 to keep the picture whole, or 2 to part it.
    """
    layout, millimetres = check_layout(area, panes), _check_any_spacing(spacing)
    if boxes is not None and (box is not None or frame is not None):
        raise UserError("give either boxes, or box and frame")
    if box is None and boxes is None:
        if frame is not None:
            raise UserError("frame says where a box lies; give the box too")
        frames = outline_source(source, _load_if_named(model or "accurate"), millimetres, layout)
        return Prediction(list(frames), source, layout)
    loaded = (
        _load_shipped_boxed_model() if model is None else require_boxed_model(_load_if_named(model))
    )
    if box is None:
        return Prediction(_follow_boxes(source, loaded, millimetres, layout, boxes), source, layout)
    found = read_frame(source, frame, layout)
    chosen = start_prediction(*found, loaded, millimetres, name_source(source))
    result = outline_in_box(chosen, loaded, check_box(box, chosen.shape))
    return Prediction(number_corrected([result]), source, layout)


def predict_frames(
    source: Source,
    model: GivenModel = "accurate",
    spacing: GivenSpacing | None = None,
    *,
    area: GivenArea | None = None,
    panes: int | None = None,
) -> Iterator[FramePrediction]:
    """Yields a source's frames with their outlines, so that a long loop fills no memory."""
    millimetres, layout = _check_any_spacing(spacing), check_layout(area, panes)
    return outline_source(source, _load_if_named(model), millimetres, layout)


def _follow_boxes(
    source: Source, model: Model, spacing: Spacing | None, layout: GivenLayout, boxes: object
) -> list[FramePrediction]:
    """Gives every frame, with the outline of the lesion in the boxes where it has one."""
    if not (isinstance(boxes, Mapping) and boxes):
        raise UserError("boxes: give one or more, as {frame: (left, top, right, bottom)}")
    name, read = name_source(source), read_frames_with_panes(partial(read_source, source), layout)
    frames = [
        replace(start_prediction(*each, model, spacing, name), is_box_only=True) for each in read
    ]
    if unknown := [number for number in boxes if number not in range(1, len(frames) + 1)]:
        raise UserError(f"frame {unknown[0]!r}: the scan has frames 1 to {len(frames)}")
    checked = {int(n): check_box(box, frames[int(n) - 1].shape) for n, box in boxes.items()}
    return outline_lesion(frames, [frame.grey for frame in frames], checked, model)


@cache
def _load_shipped_boxed_model() -> Model:
    """Loads it once, since boxes come one after another."""
    return load_model("boxed")


def _load_if_named(model: GivenModel) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _check_any_spacing(spacing: GivenSpacing | None) -> Spacing | None:
    return None if spacing is None else check_spacing(spacing)

"""What the page asks for once it has a file's outlines: a change, new tables, or volumes."""

import base64
import io
from dataclasses import asdict, fields
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.spreadsheets import format_csv_table
from thyroseg.inference.arguments import check_box, parse_spacing_field
from thyroseg.inference.corrections import add_boxed_nodule, apply_brush, delete_nodule
from thyroseg.inference.lesions import Volume, volume
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.inference.rows import Row
from thyroseg.inference.tracking import number_corrected
from thyroseg.scans.reading import read_frames
from thyroseg.web.answer import Json, describe_frame, format_tables, name_rows
from thyroseg.web.state import FrameState, restore_frames

Coordinate = Annotated[int, Field(ge=-100_000, le=100_000)]
PLANES, PLACE = ("transverse", "longitudinal"), ("file", "frame", "nodule")
VOLUME_COLUMNS = (
    *(f"{plane}_{key}" for plane in PLANES for key in PLACE),
    *(field.name for field in fields(Volume)),
    "corrected",
)


class DrawnBox(Frozen):
    tool: Literal["box"]
    box: tuple[float, float, float, float]
    scan: str
    """The frame's picture as the server gave it, so that a long clip is not sent again."""


class Stroke(Frozen):
    tool: Literal["brush", "eraser"]
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=20_000)
    radius: int = Field(ge=1, le=1000)


class Deletion(Frozen):
    tool: Literal["delete"]
    nodule: int


class Change(Frozen):
    state: FrameState
    edit: DrawnBox | Stroke | Deletion = Field(discriminator="tool")

    def answer(self, box_model: Model) -> Json:
        (frame,), edit = restore_frames([self.state], None, None), self.edit
        match edit:
            case DrawnBox():
                grey, box = _decode_picture(frame, edit.scan), check_box(edit.box, frame.shape)
                frame, _ = add_boxed_nodule(frame, grey, box_model, box)
            case Stroke():
                frame = apply_brush(frame, edit.points, edit.radius, erases=edit.tool == "eraser")
            case Deletion():
                frame = delete_nodule(frame, edit.nodule)
        return describe_frame(frame)


class Sheet(Frozen):
    """All of one file's outlines."""

    file: str
    mask_stem: str = ""
    spacing: str = ""
    states: list[FrameState] = Field(min_length=1)

    @property
    def frames(self) -> list[FrameOutlines]:
        return number_corrected(
            restore_frames(self.states, self.file, parse_spacing_field(self.spacing))
        )

    def answer(self) -> Json:
        named = (name_rows(frame, self.file, self.mask_stem) for frame in self.frames)
        return format_tables([row for rows in named for row in rows])


class Pairs(Frozen):
    pairs: list[tuple[Row, Row]]

    def answer(self) -> Json:
        """A pair that gives no volume gets the reason in its place, and no line in the table."""
        answers: list[Json] = []
        for pair in self.pairs:
            places = {
                f"{plane}_{key}": getattr(row, key)
                for plane, row in zip(PLANES, pair, strict=True)
                for key in PLACE
            }
            corrected = " ".join(sorted({row.corrected for row in pair if row.corrected})) or None
            try:
                answers.append(places | asdict(volume(*pair)) | {"corrected": corrected})
            except UserError as cause:
                answers.append({"detail": str(cause)})
        measured = (each for each in answers if "detail" not in each)
        return {"volumes": answers, "csv": format_csv_table(measured, VOLUME_COLUMNS)}


def _decode_picture(frame: FrameOutlines, data_url: str) -> np.ndarray:
    try:
        content = base64.b64decode(data_url.partition(",")[2])
    except ValueError:
        raise UserError("the scan is no data URL") from None
    shown, grey = next(read_frames(io.BytesIO(content))).grey, np.zeros(frame.shape, np.uint8)
    if shown.shape != frame.box.of(grey).shape:
        raise UserError("the scan is not this frame's")
    frame.box.of(grey)[:] = shown
    return grey

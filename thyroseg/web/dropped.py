"""Files that were dropped on the page. The browser holds them, so the server keeps nothing."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator
from pydantic_core import to_json

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.spreadsheets import format_csv_lines
from thyroseg.common.threads import in_threads
from thyroseg.inference.arguments import parse_spacing_field
from thyroseg.inference.lesions import LESION_COLUMNS, summarise_lesions
from thyroseg.inference.outlining import outline_source
from thyroseg.inference.rows import COLUMNS, Row
from thyroseg.outputs.file_outputs import make_failed_row
from thyroseg.outputs.formats.subject import Subject
from thyroseg.outputs.frame_state import FrameState
from thyroseg.outputs.pictures import encode_mask
from thyroseg.outputs.review import Review, is_a_label
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scans.sources import OpenFile, Stopped
from thyroseg.web.answer import Json, choose_stem, make_data_url, name_rows
from thyroseg.web.edits import Edit, Models, Scan, apply_edit
from thyroseg.web.pictures import (
    encode_frame,
    read_pictures,
    read_within_limits,
    require_within_limits,
)
from thyroseg.web.replies import word_failure
from thyroseg.web.uploads import zip_formats
from thyroseg.web.views import describe_review


class Sheet(Frozen):
    """A file's review under the names that the page has given it."""

    name: str
    stem: str
    review: Review

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        pixels = sum(
            max(state.shape[0] * state.shape[1], sum(nodule.box.area for nodule in state.nodules))
            for state in self.review.frames
        )
        require_within_limits(len(self.review.frames), pixels)
        return self


class Change(Sheet):
    edit: Edit


class Failure(Frozen):
    name: str
    error: str


class Sheets(Frozen):
    files: list[Sheet | Failure]


def stream_opening(scan: OpenFile, name: str, spacing: str, models: Models) -> Iterator[bytes]:
    """Yields lines of JSON: each frame's picture, the progress, and the view or an error."""
    try:
        millimetres, states = parse_spacing_field(spacing), []
        for png in in_threads(encode_frame, read_within_limits(scan)):
            yield _make_line(picture=make_data_url("image/png", png))
        for frame in outline_source(scan, models.whole, millimetres, GivenLayout()):
            states.append(FrameState.of(frame))
            yield _make_line(progress=frame.number / frame.count)
        review = Review(frames=tuple(states), spacing=millimetres)
        yield _make_line(view=describe_review(review, review.restore_frames(name)))
    except Stopped:
        return
    except Exception as error:
        yield _make_line(error=word_failure(error))


def _make_line(**content: object) -> bytes:
    return to_json(content) + b"\n"


def change_dropped(change: Change, source: OpenFile | None, models: Models) -> Json:
    """Applies an edit. The page sends the file along only where the edit needs its pixels."""

    def get_source() -> OpenFile:
        if not source:
            raise UserError("this change needs the scan")
        return source

    scan = Scan(get_source, lambda: read_pictures(get_source(), change.review.layout))
    review = apply_edit(change.review, change.edit, scan, models)
    return describe_review(review, review.restore_frames(change.name))


def export_dropped(sheet: Sheet, source: OpenFile, kind: str) -> bytes:
    """Gives the file's outlines in another tool's format, as a zip."""
    frames, layout = sheet.review.restore_frames(sheet.name), sheet.review.layout
    return zip_formats(
        Subject(source, sheet.name, choose_stem("", sheet.stem), frames, layout), [kind]
    )


def list_lines(sheets: Sheets, models: Models) -> tuple[str, str]:
    """Gives these files' lines of `nodules.csv` and of `lesions.csv`."""
    rows: list[Row] = []
    lesions: list[Json] = []
    for file in sheets.files:
        if isinstance(file, Failure):
            rows.append(make_failed_row(file.name, models.whole, file.error))
            continue
        frames = file.review.restore_frames(file.name)
        own = [row for frame in frames for row in name_rows(frame, file.name, file.stem)]
        rows += own
        lesions += [lesion.cells for lesion in summarise_lesions(own)]
    return format_csv_lines(map(vars, rows), COLUMNS), format_csv_lines(lesions, LESION_COLUMNS)


class MaskRequest(Sheet):
    frame: int | None = None
    """Without one, every frame that may be trained on is wanted."""


def encode_masks(request: MaskRequest) -> dict[str, str]:
    """Gives each mask as a data URL, by its stem."""
    return {
        frame.stem_in(request.stem): make_data_url(
            "image/png", encode_mask(frame.painted(frame.found))
        )
        for frame in request.review.restore_frames(request.name)
        if (frame.number == request.frame if request.frame else is_a_label(frame))
    }

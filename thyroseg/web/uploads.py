"""What the API makes of an uploaded scan: its outlines, or its files in other formats."""

import io
import zipfile
from collections.abc import Iterable
from typing import Any

from pydantic import RootModel

from thyroseg.common.errors import UserError
from thyroseg.inference.arguments import check_layout, parse_spacing_field
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.outputs.formats import FORMATS, check_format, list_outputs
from thyroseg.outputs.formats.subject import NoValidObject, Subject
from thyroseg.prediction import predict, predict_frames
from thyroseg.web.answer import Json, choose_stem, describe_scan, enforce_limits
from thyroseg.web.bodies import Upload, parse_body
from thyroseg.web.edits import Models, Sides
from thyroseg.web.pictures import read_within_limits


def outline_upload(upload: Upload, models: Models) -> Json:
    """Predicts an uploaded file, and gives the JSON of `/api/predict`."""
    return describe_scan(
        _predict_upload(upload, models), upload.scan.name, upload.field("mask_stem")
    )


def export_upload(upload: Upload, models: Models) -> bytes:
    """Predicts an uploaded file, and gives the zip of `/api/export`."""
    formats = [check_format(str(each)) for each in upload.form.getlist("format")]
    if not formats:
        raise UserError(f"give a field named format: {', '.join(FORMATS)}")
    frames = [frame.without_pixels() for frame in enforce_limits(_predict_upload(upload, models))]
    name, layout = upload.scan.name, check_layout(**_read_layout(upload))
    stem = choose_stem(name, upload.field("mask_stem"))
    return zip_formats(Subject(upload.scan, name, stem, frames, layout), formats)


def zip_formats(subject: Subject, formats: Iterable[str]) -> bytes:
    """Makes a zip that is laid out as a results folder."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for kind in dict.fromkeys(formats):
            try:
                for output in list_outputs(subject, kind):
                    # pydicom asks its file for its place, which a zip's entry cannot tell.
                    output.write(file := io.BytesIO())
                    archive.writestr(output.name, file.getbuffer())
            except NoValidObject as cause:
                raise UserError(f"no {kind} was written: {cause}") from None
    return content.getvalue()


class Boxes(RootModel[dict[int, Sides]]):
    """By frame."""


def _predict_upload(upload: Upload, models: Models) -> Iterable[FramePrediction]:
    spacing, layout = parse_spacing_field(upload.field("spacing")), _read_layout(upload)
    box, frame, boxes = (upload.field(name) for name in ("box", "frame", "boxes"))
    if not (box or frame or boxes):
        return predict_frames(upload.scan, models.whole, spacing, **layout)
    if frame and not (frame.isdecimal() and len(frame) < 10):
        raise UserError("frame should be a number, counting from 1")
    if boxes:  # All of the clip is held in memory.
        next(read_within_limits(upload.scan))
        layout["boxes"] = parse_body(Boxes, boxes).root
    number = int(frame) if frame else None
    return predict(
        upload.scan, models.boxed, spacing, box=box or None, frame=number, **layout
    ).frames


def _read_layout(upload: Upload) -> dict[str, Any]:
    return {key: upload.field(key) or None for key in ("area", "panes")}

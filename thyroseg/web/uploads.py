"""What the server makes of an uploaded scan: its outlines, or its files in other formats."""

import io
import zipfile
from collections.abc import Iterable
from typing import Any

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.inference.arguments import check_layout, parse_spacing_field
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.outputs.formats import FORMATS, check_format, list_outputs
from thyroseg.outputs.formats.subject import NoValidObject, Subject
from thyroseg.prediction import predict, predict_frames
from thyroseg.web.answer import Json, choose_stem, describe_scan, enforce_limits
from thyroseg.web.bodies import Upload, parse_body
from thyroseg.web.edits import Sheet


def outline_upload(upload: Upload, model: Model, box_model: Model) -> Json:
    """Predicts an uploaded file, and gives the page's JSON."""
    return describe_scan(
        _predict_upload(upload, model, box_model), upload.scan.name, upload.field("mask_stem")
    )


def export_upload(upload: Upload, model: Model, box_model: Model) -> bytes:
    """Makes a zip that is laid out as a results folder. The page sends its outlines as `sheet`."""
    formats = dict.fromkeys(check_format(str(each)) for each in upload.form.getlist("format"))
    if not formats:
        raise UserError(f"give a field named format: {', '.join(FORMATS)}")
    if sheet := upload.field("sheet"):
        frames = parse_body(Sheet, sheet).frames
    else:
        predicted = enforce_limits(_predict_upload(upload, model, box_model))
        frames = [frame.without_pixels() for frame in predicted]
    name = upload.scan.name
    stem, layout = (
        choose_stem(name, upload.field("mask_stem")),
        check_layout(**_read_layout(upload)),
    )
    subject = Subject(upload.scan, name, stem, frames, layout)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for kind in formats:
            try:
                for output in list_outputs(subject, kind):
                    # pydicom asks its file for its place, which a zip's entry cannot tell.
                    output.write(file := io.BytesIO())
                    archive.writestr(output.name, file.getbuffer())
            except NoValidObject as cause:
                raise UserError(f"no {kind} was written: {cause}") from None
    return content.getvalue()


def _predict_upload(upload: Upload, model: Model, box_model: Model) -> Iterable[FramePrediction]:
    spacing, layout = parse_spacing_field(upload.field("spacing")), _read_layout(upload)
    box, frame = upload.field("box"), upload.field("frame")
    if not (box or frame):
        return predict_frames(upload.scan, model, spacing, **layout)
    if frame and not (frame.isdecimal() and len(frame) < 10):
        raise UserError("frame should be a number, counting from 1")
    number = int(frame) if frame else None
    return predict(upload.scan, box_model, spacing, box=box or None, frame=number, **layout).frames


def _read_layout(upload: Upload) -> dict[str, Any]:
    return {key: upload.field(key) or None for key in ("area", "panes")}

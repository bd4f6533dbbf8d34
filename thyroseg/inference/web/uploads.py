"""What the server makes of an uploaded scan: its outlines, or its files in other formats."""

import io
import zipfile
from collections.abc import Iterable
from typing import Any

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.inference.formats import FORMATS, checked_format, outputs_of
from thyroseg.inference.formats.subject import NoValidObject, Subject
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.given_boxes import checked_layout
from thyroseg.inference.prediction import predict, predict_frames
from thyroseg.inference.spacing import typed_spacing
from thyroseg.inference.web.answer import Json, answer, stem_of, within_limits
from thyroseg.inference.web.bodies import Upload, parsed
from thyroseg.inference.web.edits import Sheet


def outlined(upload: Upload, model: Model, box_model: Model) -> Json:
    return answer(_frames(upload, model, box_model), upload.scan.name, upload.field("mask_stem"))


def exported(upload: Upload, model: Model, box_model: Model) -> bytes:
    """A zip, laid out as `predict`'s folder. The page sends its own outlines as `sheet`."""
    formats = dict.fromkeys(checked_format(str(each)) for each in upload.form.getlist("format"))
    if not formats:
        raise UserError(f"give a field named format: {', '.join(FORMATS)}")
    if sheet := upload.field("sheet"):
        frames = parsed(Sheet, sheet).frames
    else:
        predicted = within_limits(_frames(upload, model, box_model))
        frames = [frame.without_pixels() for frame in predicted]
    name = upload.scan.name
    stem, layout = stem_of(name, upload.field("mask_stem")), checked_layout(**_read_layout(upload))
    subject = Subject(upload.scan, name, stem, frames, layout)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for kind in formats:
            try:
                for output in outputs_of(subject, kind):
                    # pydicom asks its file for its place, which a zip's entry cannot tell.
                    output.write(file := io.BytesIO())
                    archive.writestr(output.name, file.getbuffer())
            except NoValidObject as cause:
                raise UserError(f"no {kind} was written: {cause}") from None
    return content.getvalue()


def _frames(upload: Upload, model: Model, box_model: Model) -> Iterable[FramePrediction]:
    spacing, layout = typed_spacing(upload.field("spacing")), _read_layout(upload)
    box, frame = upload.field("box"), upload.field("frame")
    if not (box or frame):
        return predict_frames(upload.scan, model, spacing, **layout)
    if frame and not (frame.isdecimal() and len(frame) < 10):
        raise UserError("frame should be a number, counting from 1")
    number = int(frame) if frame else None
    return predict(upload.scan, box_model, spacing, box=box or None, frame=number, **layout).frames


def _read_layout(upload: Upload) -> dict[str, Any]:
    return {key: upload.field(key) or None for key in ("area", "panes")}

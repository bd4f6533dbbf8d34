"""A file's frames and tables, as the server gives them."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from thyroseg.common.spreadsheets import csv_table
from thyroseg.common.threads import in_threads
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.lesions import LESION_COLUMNS, lesions_of
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.inference.output_folder import mask_name
from thyroseg.inference.pictures import mask_png, scan_jpeg
from thyroseg.inference.rows import COLUMNS, Row
from thyroseg.inference.web.state import FrameState, require_within_limits
from thyroseg.scans.listing import without_extension

Json = dict[str, Any]


def plain_name(filename: str) -> str:
    return PurePosixPath(filename.replace("\\", "/")).name or "scan"


def stem_of(name: str, given: str) -> str:
    return plain_name(given) if given else without_extension(PurePosixPath(name))


def within_limits(frames: Iterable[FramePrediction]) -> Iterator[FramePrediction]:
    pixels = 0
    for frame in frames:
        still_to_come = frame.count - frame.number
        pixels += frame.grey.size
        require_within_limits(frame.count, pixels + still_to_come * frame.grey.size)
        yield frame


def answer(frames: Iterable[FramePrediction], name: str, mask_stem: str) -> Json:
    def described(frame: FramePrediction) -> tuple[Json, list[Row]]:
        scan = _data_url("image/jpeg", scan_jpeg(frame))
        return frame_answer(frame) | {"scan": scan}, named_rows(frame, name, mask_stem)

    shown, rows = zip(*in_threads(described, within_limits(frames)), strict=True)
    return tables([row for own in rows for row in own]) | {"file": name, "frames": shown}


def named_rows(frame: FrameOutlines, name: str, mask_stem: str) -> list[Row]:
    """With a `mask_stem`, masks are named as a browser can save them: without a folder."""
    stem = frame.stem_in(stem_of(name, mask_stem))
    # Not the scan's own name, which a save beside the scan could replace.
    return frame.rows_naming(name, f"{stem}_mask.png" if mask_stem else mask_name(stem))


def tables(rows: list[Row]) -> Json:
    nodules, lesions = list(map(vars, rows)), [lesion.cells for lesion in lesions_of(rows)]
    return {
        "nodules": nodules,
        "lesions": lesions,
        "csv": csv_table(nodules, COLUMNS),
        "lesions_csv": csv_table(lesions, LESION_COLUMNS),
    }


def frame_answer(frame: FrameOutlines) -> Json:
    return {
        "frame": frame.number,
        "box": frame.box._asdict(),
        "mask": None if frame.mask is None else _data_url("image/png", mask_png(frame.mask)),
        "outlines": [outline.tolist() for outline in frame.outlines],
        "state": FrameState.of(frame).model_dump(mode="json"),
    }


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

"""A file's frames and tables, as `/api/predict` gives them."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from thyroseg.common.spreadsheets import format_csv_table
from thyroseg.common.threads import in_threads
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.lesions import LESION_COLUMNS, summarise_lesions
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.inference.rows import COLUMNS, Row
from thyroseg.outputs.pictures import encode_mask, encode_scan
from thyroseg.outputs.results_folder import name_mask
from thyroseg.scans.listing import drop_extension
from thyroseg.web.pictures import require_within_limits

Json = dict[str, Any]


def clean_file_name(filename: str) -> str:
    return PurePosixPath(filename.replace("\\", "/")).name or "scan"


def choose_stem(name: str, given: str) -> str:
    return clean_file_name(given) if given else drop_extension(PurePosixPath(name))


def enforce_limits(frames: Iterable[FramePrediction]) -> Iterator[FramePrediction]:
    """Passes the frames on, until they are more than a request may hold."""
    pixels = 0
    for frame in frames:
        still_to_come = frame.count - frame.number
        pixels += frame.grey.size
        require_within_limits(frame.count, pixels + still_to_come * frame.grey.size)
        yield frame


def describe_scan(frames: Iterable[FramePrediction], name: str, mask_stem: str) -> Json:
    """Makes the JSON for a file's frames."""

    def described(frame: FramePrediction) -> tuple[Json, list[Row]]:
        scan = make_data_url("image/jpeg", encode_scan(frame))
        return describe_frame(frame) | {"scan": scan}, name_rows(frame, name, mask_stem)

    shown, rows = zip(*in_threads(described, enforce_limits(frames)), strict=True)
    return format_tables([row for own in rows for row in own]) | {"file": name, "frames": shown}


def name_rows(frame: FrameOutlines, name: str, mask_stem: str) -> list[Row]:
    """Gives a frame's rows. With a `mask_stem`, they name masks as a browser can save them."""
    stem = frame.stem_in(choose_stem(name, mask_stem))
    # Not the scan's own name, which a save beside the scan could replace.
    return frame.rows_naming(name, f"{stem}_mask.png" if mask_stem else name_mask(stem))


def format_tables(rows: list[Row]) -> Json:
    nodules, lesions = list(map(vars, rows)), [lesion.cells for lesion in summarise_lesions(rows)]
    return {
        "nodules": nodules,
        "lesions": lesions,
        "csv": format_csv_table(nodules, COLUMNS),
        "lesions_csv": format_csv_table(lesions, LESION_COLUMNS),
    }


def describe_frame(frame: FrameOutlines) -> Json:
    return {
        "frame": frame.number,
        "box": frame.box._asdict(),
        "mask": None if frame.mask is None else make_data_url("image/png", encode_mask(frame.mask)),
        "outlines": [outline.tolist() for outline in frame.outlines],
    }


def make_data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

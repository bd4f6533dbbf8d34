"""What `POST /api/predict` answers for one file."""

import base64
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.inference.naming import frame_stem
from thyroseg.inference.output_folder import mask_name
from thyroseg.inference.pictures import mask_png, scan_jpeg
from thyroseg.inference.prediction import predict_frames
from thyroseg.inference.rows import HEADER, csv_lines
from thyroseg.scans.frame import Spacing
from thyroseg.scans.listing import without_extension
from thyroseg.scans.sources import OpenFile

# The whole answer is held in memory, here and in the browser.
MAX_FRAMES, MAX_TOTAL_MEGAPIXELS = 1000, 1000


def answer(
    file: BinaryIO, filename: str, model: Model, spacing: Spacing | None, mask_stem: str
) -> dict[str, Any]:
    """With a `mask_stem`, masks are named as a browser can save them: without a folder."""
    name = PurePosixPath(filename.replace("\\", "/")).name or "scan"
    rows, frames, pixels = [], [], 0
    for frame in predict_frames(OpenFile(file, name), model, spacing):
        expected_pixels = pixels + frame.grey.size * (frame.count - frame.number + 1)
        if frame.count > MAX_FRAMES or expected_pixels > MAX_TOTAL_MEGAPIXELS * 1_000_000:
            raise UserError(
                f"the page takes up to {MAX_FRAMES} frames and {MAX_TOTAL_MEGAPIXELS} megapixels "
                "a file; use thyroseg predict"
            )
        pixels += frame.grey.size
        stem = frame_stem(mask_stem or without_extension(PurePosixPath(name)), frame)
        # Not the scan's own name, which a save beside the scan could replace.
        mask = f"{stem}_mask.png" if mask_stem else mask_name(stem)
        rows += frame.rows_naming(name, mask)
        frames.append(
            {
                "frame": frame.number,
                "box": frame.box._asdict(),
                "scan": _data_url("image/jpeg", scan_jpeg(frame)),
                "mask": None
                if frame.mask is None
                else _data_url("image/png", mask_png(frame.mask)),
                "outlines": [outline.tolist() for outline in frame.outlines],
            }
        )
    return {
        "file": name,
        "nodules": list(map(vars, rows)),
        "frames": frames,
        "csv": HEADER + csv_lines(rows),
    }


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

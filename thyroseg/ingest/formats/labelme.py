"""LabelMe's JSON, one file for each scan. Shapes are drawn as LabelMe draws them, with Pillow."""

import base64
import io
import json
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from thyroseg.ingest.formats.region import Label, OtherLength, Region, no_outline, require_size
from thyroseg.ingest.formats.shapes import checked_points, placed
from thyroseg.scans.frame import Frame
from thyroseg.scans.reading import read_frames

OUTLINES = ("polygon", "circle", "mask")
# LabelMe's own converters read these as no label.
RESERVED = ("__ignore__", "_background_")


class LabelMeFile:
    def __init__(self, path: Path, only_frame: int | None) -> None:
        self.content, self.only_frame = json.loads(path.read_bytes()), only_frame

    def regions_in(self, frame: Frame) -> list[Region]:
        if frame.count > 1 and not self.only_frame:
            raise OtherLength(1)
        if self.content.get("imageHeight"):
            require_size(frame, self.content["imageHeight"], self.content["imageWidth"])
        shapes = (shape for shape in self.content["shapes"] if shape["label"] not in RESERVED)
        return [_as_region(shape, frame.grey.shape) for shape in shapes]


def _as_region(shape: dict[str, Any], size: tuple[int, ...]) -> Region:
    label, kind = Label(str(shape["label"]), None), shape.get("shape_type") or "polygon"
    if kind not in OUTLINES:
        return no_outline(label, kind)
    return Region(label, partial(_mask, shape, kind, size))


def _mask(shape: dict[str, Any], kind: str, size: tuple[int, ...]) -> np.ndarray:
    points = checked_points(shape["points"], size)
    if kind == "mask":
        part = next(read_frames(io.BytesIO(base64.b64decode(shape["mask"])))).grey > 0
        return placed(part, int(points[0, 0]), int(points[0, 1]), size)
    canvas = Image.new("1", (size[1], size[0]))
    if kind == "circle":
        ImageDraw.Draw(canvas).circle(points[0].tolist(), math.dist(*points), 1, 1)
    else:
        ImageDraw.Draw(canvas).polygon(points.ravel().tolist(), 1, 1)
    return np.asarray(canvas) != 0

"""The formats with one file of shapes for each scan: LabelMe's JSON, VOC's XML and YOLO's text."""

import base64
import io
import json
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree
from PIL import Image, ImageDraw

from thyroseg.ingest.formats import shapes
from thyroseg.ingest.formats.region import Label, Marks, Region, require_size
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.reading import read_frames

# A YOLO box may overrun the picture a little. Past this, its numbers are pixels.
LARGEST_FRACTION = 1.5


def read_labelme(path: Path, frame: Frame) -> Marks:
    """Reads polygons, circles, masks, rectangles and lines."""
    content = json.loads(path.read_bytes())
    if content.get("imageHeight"):
        require_size(frame, content["imageHeight"], content["imageWidth"])
    return Marks([_make_labelme_region(each, frame.grey.shape) for each in content["shapes"]])


def read_voc(path: Path, frame: Frame) -> Marks:
    """Reads boxes, whose sides count from 1 and take in the last pixel."""
    content, regions = ElementTree.fromstring(path.read_text("utf-8-sig")), []
    if float(height := content.findtext("size/height") or 0):
        require_size(frame, height, content.findtext("size/width"))
    for each in content.findall("object"):
        sides = [each.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        corners = shapes.check_points(sides, frame.grey.shape) - [[1, 1], [0, 0]]
        label = Label(each.findtext("name"), None)
        regions.append(shapes.make_box(label, corners, frame.grey.shape))
    return Marks(regions)


def read_yolo(path: Path, classes: Mapping[int, str], frame: Frame) -> Marks:
    """Reads lines of a class and then a box's centre and size, or a polygon, all as fractions."""
    regions, shape = [], frame.grey.shape
    for line in filter(str.strip, path.read_text("utf-8-sig").splitlines()):
        number, *fractions = map(float, line.split())
        if len(fractions) < 4 or len(fractions) % 2:
            raise UnreadableScan("a line is neither a box nor a polygon; drop any confidence")
        if max(fractions) > LARGEST_FRACTION:
            raise UnreadableScan("its coordinates are pixels; YOLO's are fractions of the picture")
        label = Label(classes.get(int(number), f"class_{int(number)}"), None)
        points = np.reshape(fractions, (-1, 2)) * shape[::-1]
        if len(points) == 2:
            centre, size = points
            regions.append(shapes.make_box(label, [centre - size / 2, centre + size / 2], shape))
        else:
            regions.append(shapes.make_polygons(label, [points], shape))
    return Marks(regions)


def _make_labelme_region(given: dict[str, Any], shape: tuple[int, ...]) -> Region:
    label, kind = Label(str(given["label"]), None), given.get("shape_type") or "polygon"
    match kind:
        case "polygon" | "circle" | "mask":
            return Region(label, partial(_draw_as_labelme, given, kind, shape))
        case "rectangle":
            points = shapes.check_points(given["points"], shape)  # Its forks save four corners.
            return shapes.make_box(label, [points.min(0), points.max(0)], shape)
        case "line" | "linestrip":
            return shapes.make_line(label, given["points"], shape)
    return shapes.make_refusal(label, kind)


def _draw_as_labelme(given: dict[str, Any], kind: str, shape: tuple[int, ...]) -> np.ndarray:
    points = shapes.check_points(given["points"], shape)
    if kind == "mask":
        part = next(read_frames(io.BytesIO(base64.b64decode(given["mask"])))).grey > 0
        return shapes.paste(part, int(points[0, 0]), int(points[0, 1]), shape)
    canvas = Image.new("1", (shape[1], shape[0]))
    if kind == "circle":
        ImageDraw.Draw(canvas).circle(points[0].tolist(), math.dist(*points), 1, 1)
    else:
        ImageDraw.Draw(canvas).polygon(points.ravel().tolist(), 1, 1)
    return np.asarray(canvas) != 0

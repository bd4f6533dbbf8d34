"""COCO's JSON: polygons, run lengths, boxes and calipers, for many scans in one file.

It is read as a stream, since one file may list a whole archive.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import ijson
import numpy as np
from pycocotools import mask as coco_masks

from thyroseg.ingest.formats import shapes
from thyroseg.ingest.formats.listed import Annotation, Listed, Picture
from thyroseg.ingest.formats.region import Label, OtherSize, Region
from thyroseg.scans.frame import UnreadableScan

KEPT = ("category_id", "segmentation", "keypoints", "bbox")


def read_coco(path: Path) -> Listed:
    """Reads the file's pictures and annotations. An id that two entries share is refused."""
    categories = list(_stream(path, "categories"))
    _require_distinct([_spell_id(each["id"]) for each in categories], "categories")
    labels = {_spell_id(each["id"]): _make_label(each) for each in categories}
    listed = Listed(partial(_make_region, labels))
    # As in instances_val.json. A file beside its scans takes their folder's split.
    subset = path.stem.rpartition("_")[2].rstrip("0123456789")
    for image in _stream(path, "images"):
        size = (image["height"], image["width"]) if image.get("height") else None
        clip = (image["source"], image["frame"]) if {"source", "frame"} <= image.keys() else None
        key = _spell_id(image["id"])
        listed.pictures.append(Picture(image["file_name"], key, size, subset, clip))
    _require_distinct([picture.key for picture in listed.pictures], "images")
    listed.add(
        (_spell_id(each["image_id"]), {key: each.get(key) for key in KEPT})
        for each in _stream(path, "annotations")
    )
    return listed


def list_top_keys(path: Path) -> Iterator[str]:
    """Yields the keys of any JSON file, which tell its format, whatever its encoding."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        events = ijson.parse(_encode(file), use_float=True)
        yield from (key for place, event, key in events if (place, event) == ("", "map_key"))


def _stream(path: Path, key: str) -> Iterator[Any]:
    """Yields the items of the list under that key."""
    with path.open(encoding="utf-8-sig") as file:
        yield from ijson.items(_encode(file), f"{key}.item", use_float=True)


def _encode(file: TextIO) -> SimpleNamespace:
    """Hands ijson bytes. By itself it refuses a byte order mark, and calls GBK a syntax error."""
    return SimpleNamespace(read=lambda size: file.read(size).encode())


def _spell_id(given: object) -> str:
    """Spells 3, 3.0 and "3" alike, as scripts write all three."""
    return str(given).removesuffix(".0")


def _require_distinct(ids: list[str], kind: str) -> None:
    if repeated := [each for each, count in Counter(ids).items() if count > 1]:
        raise UnreadableScan(
            f"two of its {kind} have the id {repeated[0]}, as when files are joined; "
            "keep the files apart, or give each entry an id of its own"
        )


def _make_label(category: dict[str, Any]) -> Label:
    number = _spell_id(category["id"])
    return Label(str(category["name"]), int(number) if number.isdecimal() else None)


def _make_region(labels: dict[str, Label], given: Annotation, shape: tuple[int, ...]) -> Region:
    if (category := _spell_id(given["category_id"])) not in labels:
        raise UnreadableScan(f"an annotation has the category {category}, which is not listed")
    label, outline = labels[category], given["segmentation"]
    if isinstance(outline, dict):
        return Region(label, partial(_decode, outline, shape))
    if outline and any(outline):
        return shapes.make_polygons(label, outline, shape)
    points = np.array(given["keypoints"] or (), float).reshape(-1, 3)
    if len(points) == 4 and points[:, 2].all():
        ends = shapes.check_points(points[:, :2], shape)
        if box := shapes.bound_calipers(ends[:2], ends[2:], shape):
            return shapes.make_box(label, box, shape)
    if not given["bbox"]:
        return shapes.make_refusal(label, "shape without an extent")
    left, top, width, height = map(float, given["bbox"])
    return shapes.make_box(label, [left, top, left + width, top + height], shape)


def _decode(runs: dict[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    if tuple(runs["size"]) != shape:
        raise OtherSize(*runs["size"])
    is_packed = isinstance(runs["counts"], str)
    return shapes.decode_runs(runs if is_packed else coco_masks.frPyObjects(runs, *shape))

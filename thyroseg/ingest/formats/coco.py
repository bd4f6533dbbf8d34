"""COCO's JSON: polygons and run-length masks, for many scans in one file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from thyroseg.ingest.formats.json_files import items_in
from thyroseg.ingest.formats.listed import Listed, Picture, Shape
from thyroseg.ingest.formats.region import Label, OtherSize, Region, no_outline
from thyroseg.ingest.formats.shapes import decoded, polygon_mask


def read_coco(path: Path) -> Listed:
    names = {each["id"]: str(each["name"]) for each in items_in(path, "categories")}
    listed = Listed(partial(_as_region, names))
    # As in instances_val.json. A file beside its scans takes their folder's split.
    subset = path.stem.rpartition("_")[2].rstrip("0123456789")
    for image in items_in(path, "images"):
        size = (image["height"], image["width"]) if image.get("height") else None
        clip = (image["source"], image["frame"]) if {"source", "frame"} <= image.keys() else None
        listed.pictures.append(Picture(image["file_name"], str(image["id"]), size, subset, clip))
    listed.add(_shapes(path))
    return listed


def _shapes(path: Path) -> Iterator[tuple[str, Shape]]:
    for each in items_in(path, "annotations"):
        yield str(each["image_id"]), {key: each.get(key) for key in ("category_id", "segmentation")}


def _as_region(names: dict[Any, str], shape: Shape, size: tuple[int, ...]) -> Region:
    label, outline = Label(names[shape["category_id"]], shape["category_id"]), shape["segmentation"]
    return Region(label, partial(_mask, outline, size)) if outline else no_outline(label, "box")


def _mask(outline: Any, size: tuple[int, ...]) -> np.ndarray:
    if isinstance(outline, list):
        return np.asarray(np.any([polygon_mask(polygon, size) for polygon in outline], axis=0))
    if tuple(outline["size"]) != size:
        raise OtherSize(*outline["size"])
    is_packed = isinstance(outline["counts"], str)
    return decoded(outline if is_packed else coco_masks.frPyObjects(outline, *size))

"""CVAT's own XML, for images or for a video."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import iterparse

from thyroseg.ingest.formats.listed import Listed, Picture, Shape
from thyroseg.ingest.formats.region import Label, Region, no_outline
from thyroseg.ingest.formats.shapes import ellipse_points, placed, polygon_mask
from thyroseg.scans.frame import refuse_if_too_large


def read_cvat(path: Path) -> Listed:
    listed, video, size = Listed(_as_region), "", None
    frames: set[int] = set()
    for part in _top_elements(path):
        if part.tag == "meta":
            video, stated = part.findtext(".//source") or "", part.find(".//original_size")
            if stated is not None:
                size = int(stated.findtext("height", "")), int(stated.findtext("width", ""))
        elif part.tag == "image":
            name, key = part.attrib["name"], f"image {len(listed.pictures)}"
            own = (
                (int(part.attrib["height"]), int(part.attrib["width"]))
                if part.get("height")
                else None
            )
            clip = (video, int(part.attrib["id"]) + 1) if video else None
            listed.pictures.append(Picture(name, key, own, part.get("subset", ""), clip))
            listed.add((key, _shape(each, each)) for each in part if each.tag != "tag")
        elif part.tag == "track":
            shown = [each for each in part if each.get("frame") and each.get("outside") != "1"]
            listed.add((str(int(each.attrib["frame"])), _shape(each, part)) for each in shown)
            frames |= {int(each.attrib["frame"]) for each in shown}
    listed.pictures += [
        Picture(f"frame_{frame:06d}", str(frame), size, clip=(video, frame + 1))
        for frame in sorted(frames)
    ]
    return listed


def _top_elements(path: Path) -> Iterator[Element]:
    """Each is dropped once it has been read."""
    open_elements: list[Element] = []
    for event, element in iterparse(path, ("start", "end")):
        if event == "start":
            open_elements.append(element)
        elif open_elements.pop() is not None and len(open_elements) == 1:
            yield element
            open_elements[0].remove(element)


def _shape(element: Element, labelled: Element) -> Shape:
    return {**element.attrib, "kind": element.tag, "label": labelled.attrib["label"]}


def _as_region(shape: Shape, size: tuple[int, ...]) -> Region:
    label, draw = Label(shape["label"], None), DRAWERS.get(shape["kind"])
    return Region(label, partial(draw, shape, size)) if draw else no_outline(label, shape["kind"])


def _polygon(shape: Shape, size: tuple[int, ...]) -> np.ndarray:
    return polygon_mask(np.array(shape["points"].replace(";", ",").split(","), float), size)


def _ellipse(shape: Shape, size: tuple[int, ...]) -> np.ndarray:
    x, y, *radii = (float(shape[key]) for key in ("cx", "cy", "rx", "ry"))
    return polygon_mask(ellipse_points((x, y), radii, float(shape.get("rotation", 0))), size)


def _mask(shape: Shape, size: tuple[int, ...]) -> np.ndarray:
    """Runs go row by row through the mask's own box, and start outside the mask."""
    left, top, width, height = (int(shape[key]) for key in ("left", "top", "width", "height"))
    refuse_if_too_large(width, height)
    runs = list(map(int, shape["rle"].split(",")))
    if sum(runs) != width * height:
        raise ValueError("the runs do not fill the box")
    part = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return placed(part, left, top, size)


DRAWERS = {"polygon": _polygon, "ellipse": _ellipse, "mask": _mask}

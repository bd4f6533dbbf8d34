"""Writes scans with only a box or two calipers for each nodule, as each tool exports them."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from tests.synthetic.label_files import Case, Writer, saved, write_scan
from thyroseg.scan_area.cropping import find_nodules
from thyroseg.scans.box import Box

Line = list[list[float]]


def list_boxes(case: Case) -> list[Box]:
    return [box for box, _ in find_nodules(case.nodule)]


def measure(box: Box) -> list[Line]:
    """Gives a level and an upright caliper through the box's centre."""
    x, y = box.centre
    return [[[box.left, y], [box.right, y]], [[x, box.top], [x, box.bottom]]]


def coco(root: Path, cases: Iterable[Case], form: str = "bbox") -> None:
    images, annotations = [], []
    for number, case in enumerate(cases):
        write_scan(root / "images", case)
        images.append({"id": number, "file_name": f"{case.name}.png"})
        for box in list_boxes(case):
            left, top, right, bottom = box
            forms: dict[str, Any] = {
                "bbox": [left, top, box.width, box.height],
                "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
                "keypoints": [e for line in measure(box) for end in line for e in (*end, 2)],
            }
            annotations.append({"image_id": number, "category_id": 1, form: forms[form]})
    categories = [{"id": 1, "name": "nodule"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (root / "boxes.json").write_text(json.dumps(content))


def voc(root: Path, cases: Iterable[Case]) -> None:
    for case in cases:
        write_scan(root / "JPEGImages", case)
        objects = "".join(
            f"<object><name>nodule</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for left, top, right, bottom in list_boxes(case)
        )
        size = "<size><height>{}</height><width>{}</width></size>".format(*case.grey.shape)
        file = saved(root / f"Annotations/{case.name}.xml")
        file.write_text(f"<annotation>{size}{objects}</annotation>")


def yolo(root: Path, cases: Iterable[Case]) -> None:
    for case in cases:
        write_scan(root / "images", case)
        height, width = case.grey.shape
        lines = (
            f"1 {box.centre[0] / width:.6f} {box.centre[1] / height:.6f} "
            f"{box.width / width:.6f} {box.height / height:.6f}\n"
            for box in list_boxes(case)
        )
        saved(root / f"labels/{case.name}.txt").write_text("".join(lines))
    (root / "data.yaml").write_text("names:\n  0: gland\n  1: nodule\n")


def _labelme(
    list_shapes: Callable[[Box], list[tuple[str, Any]]], root: Path, cases: Iterable[Case]
) -> None:
    for case in cases:
        write_scan(root, case)
        shapes = [
            {"label": "nodule", "shape_type": kind, "points": points}
            for box in list_boxes(case)
            for kind, points in list_shapes(box)
        ]
        (root / f"{case.name}.json").write_text(json.dumps({"shapes": shapes}))


def _cvat(spell: Callable[[Box], str], root: Path, cases: Iterable[Case]) -> None:
    images = []
    for number, case in enumerate(cases):
        write_scan(root / "images", case)
        shapes = "".join(map(spell, list_boxes(case)))
        images.append(f'<image id="{number}" name="{case.name}.png">{shapes}</image>')
    (root / "annotations.xml").write_text(f"<annotations>{''.join(images)}</annotations>")


def _spell_calipers(box: Box) -> str:
    points = (";".join(f"{x},{y}" for x, y in line) for line in measure(box))
    return "".join(f'<polyline label="nodule" points="{each}"/>' for each in points)


labelme_calipers = partial(_labelme, lambda box: [("line", line) for line in measure(box)])
WRITERS: dict[str, Writer] = {
    "COCO boxes": coco,
    "COCO boxes as polygons": partial(coco, form="segmentation"),
    "COCO calipers": partial(coco, form="keypoints"),
    "VOC": voc,
    "YOLO": yolo,
    "LabelMe rectangles": partial(_labelme, lambda box: [("rectangle", [box[2:], box[:2]])]),
    "LabelMe calipers": labelme_calipers,
    "CVAT boxes": partial(
        _cvat, lambda box: '<box label="nodule" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*box)
    ),
    "CVAT calipers": partial(_cvat, _spell_calipers),
}

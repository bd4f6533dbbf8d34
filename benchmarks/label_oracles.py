"""Checks the label readers against files that each tool's own library writes.

pip install datumaro labelme slicerio && python -m benchmarks.label_oracles

They are too heavy for the tests. Datumaro is the library behind CVAT's exports.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import datumaro
import labelme
import numpy as np
import slicerio

from tests.synthetic.label_files import Case, polygons_of, write_scan
from thyroseg.data.anatomy import make_phantom
from thyroseg.ingest.manifest import read_manifest
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.scan_area.cropping import find_boxes
from thyroseg.scans.shapes import find_outlines, square
from thyroseg.settings.fetch import Choices


def by_datumaro(root: Path, cases: list[Case], layout: str, as_masks: bool) -> None:
    items = [
        datumaro.DatasetItem(
            case.name,
            subset="train",
            media=datumaro.Image.from_numpy(np.dstack([case.grey] * 3)),
            annotations=[datumaro.Mask(case.nodule, label=1)]
            if as_masks
            else [datumaro.Polygon(each.ravel(), label=1) for each in polygons_of(case.nodule)],
        )
        for case in cases
    ]
    dataset = datumaro.Dataset.from_iterable(items, categories=["background", "nodule"])
    options = {"label_map": "source"} if "voc" in layout else {}
    options |= {"segmentation_mode": "mask"} if "coco" in layout and as_masks else {}
    dataset.export(str(root), layout, save_media=True, **options)


def box_by_datumaro(root: Path, cases: list[Case], layout: str) -> None:
    items = [
        datumaro.DatasetItem(
            case.name,
            subset=("train", "val")[number % 2],
            media=datumaro.Image.from_numpy(np.dstack([case.grey] * 3)),
            annotations=[
                datumaro.Bbox(box.left, box.top, box.width, box.height, label=0)
                for box in find_boxes(case.nodule)
            ],
        )
        for number, case in enumerate(cases)
    ]
    options = {"label_map": "source"} if "voc" in layout else {}
    dataset = datumaro.Dataset.from_iterable(items, categories=["nodule"])
    dataset.export(str(root), layout, save_media=True, **options)


def by_labelme(root: Path, cases: list[Case]) -> None:
    for case in cases:
        write_scan(root, case)
        shapes = [
            {"label": "nodule", "points": each[:, 0].tolist(), "shape_type": "polygon"}
            for each in find_outlines(case.nodule)
        ]
        picture = root / f"{case.name}.png"
        labelme.LabelFile().save(
            str(picture.with_suffix(".json")),
            shapes,
            picture.name,
            *case.grey.shape,
            picture.read_bytes(),
        )


def by_slicerio(root: Path, cases: list[Case]) -> None:
    for case in cases:
        write_scan(root, case)
        segmentation = {
            "voxels": case.levels.T[..., None],
            "ijkToLPS": np.eye(4),
            "encoding": "gzip",
            "segments": [{"id": "Segment_1", "name": "nodule", "labelValue": 1}],
        }
        slicerio.write_segmentation(str(root / f"{case.name}.seg.nrrd"), segmentation)


WRITERS: dict[str, Callable[[Path, list[Case]], None]] = {
    "CVAT XML polygons, by Datumaro": partial(by_datumaro, layout="cvat", as_masks=False),
    "CVAT XML masks, by Datumaro": partial(by_datumaro, layout="cvat", as_masks=True),
    "VOC, by Datumaro": partial(by_datumaro, layout="voc_segmentation", as_masks=True),
    "COCO polygons, by Datumaro": partial(by_datumaro, layout="coco_instances", as_masks=False),
    "COCO masks, by Datumaro": partial(by_datumaro, layout="coco_instances", as_masks=True),
    "LabelMe, by LabelMe": by_labelme,
    ".seg.nrrd, by slicerio": by_slicerio,
}


def main() -> None:
    phantoms = {f"scan{seed}": make_phantom(seed) for seed in range(40)}
    cases = {name: Case(name, each.image, each.nodule) for name, each in phantoms.items()}
    for name, write in WRITERS.items():
        differences: list[tuple[int, int]] = []

        def compare(scan: Scan, pixels: Pixels, found: list = differences) -> None:
            truth = cases[scan.pair.stem].nodule
            outline = cv2.morphologyEx(truth.view(np.uint8), cv2.MORPH_GRADIENT, square(3)) > 0
            differs = pixels.outlines != truth
            found.append((int(differs.sum()), int(differs[~outline].sum())))

        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), list(cases.values()))
            read_manifest(Path(folder), Choices(), compare).findings.report()
        read, (wrong, beyond_the_outline) = len(differences), np.sum(differences, 0)
        print(
            f"{name}: {read} read; {wrong} pixels differ, {beyond_the_outline} beyond the outline"
        )
    for layout in ("yolo", "yolo_ultralytics", "voc_detection", "coco_instances", "cvat"):
        with tempfile.TemporaryDirectory() as folder:
            box_by_datumaro(Path(folder), list(cases.values()), layout)
            manifest = read_manifest(Path(folder), Choices(("nodule",)))
        manifest.findings.report()
        scans = manifest.scans
        errors = [np.subtract(e.boxes, find_boxes(cases[e.pair.stem].nodule)) for e in scans]
        print(
            f"{layout} boxes, by Datumaro: {len(scans)} read, "
            f"{sum(str(scan.place) == 'fold 0' for scan in scans)} of them as val; "
            f"sides differ by up to {np.abs(np.concatenate(errors)).max()} px"
        )


if __name__ == "__main__":
    main()

"""Writes scans and their nodules as each labelling tool exports them, for tests and benchmarks.

NIfTI and NRRD come from ITK, as in ITK-SNAP and 3D Slicer, SEG from highdicom, and run lengths
from pycocotools. `label_oracles` checks the other readers against their own tools' writers.
"""

import base64
import io
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import highdicom
import numpy as np
import pydicom
import SimpleITK
from PIL import Image
from pycocotools import mask as coco_masks
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid

from thyroseg.scans.box import Box
from thyroseg.scans.shapes import find_outlines


class Case(NamedTuple):
    name: str
    grey: np.ndarray
    nodule: np.ndarray
    gland: np.ndarray | None = None
    """A second label, which lies under the nodule."""

    @property
    def regions(self) -> dict[str, np.ndarray]:
        return ({} if self.gland is None else {"thyroid": self.gland}) | {"nodule": self.nodule}

    @property
    def levels(self) -> np.ndarray:
        levels = np.zeros(self.grey.shape, np.uint8)
        for value, mask in enumerate(self.regions.values(), start=1):
            levels[mask] = value
        return levels


Writer = Callable[[Path, Iterable[Case]], None]


def saved(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_scan(folder: Path, case: Case) -> None:
    Image.fromarray(case.grey).save(saved(folder / f"{case.name}.png"), compress_level=1)


def polygons_of(mask: np.ndarray) -> list[np.ndarray]:
    """Along the pixels' edges, to within an eighth of a pixel, from the first pixel's corner."""
    return [(each[:, 0] + 0.5) / 4 for each in find_outlines(np.kron(mask, np.ones((4, 4), bool)))]


def png(root: Path, cases: Iterable[Case]) -> None:
    for case in cases:
        write_scan(root / "images", case)
        Image.fromarray(case.levels).save(saved(root / f"masks/{case.name}.png"))


def itk_snap(root: Path, cases: Iterable[Case], orientation: str = "LPS") -> None:
    for case in cases:
        write_scan(root / "images", case)
        image = SimpleITK.DICOMOrient(SimpleITK.GetImageFromArray(case.levels[None]), orientation)
        SimpleITK.WriteImage(image, saved(root / f"labels/{case.name}.nii.gz"))
    lines = [f'{v} 255 0 0 1 1 1 "{n}"' for v, n in enumerate(["Clear Label", *case.regions])]
    (root / "labels.txt").write_text("\n".join(["# ITK-SnAP Label Description File", *lines]))


def slicer(root: Path, cases: Iterable[Case]) -> None:
    """A layer for each segment, cut down to the box around them all."""
    for case in cases:
        write_scan(root, case)
        box = Box.bounding(case.levels > 0)
        layers = np.stack([box.of(mask) for mask in case.regions.values()], -1).astype(np.uint8)
        image = SimpleITK.GetImageFromArray(layers[None], isVector=True)
        image.SetOrigin((box.left, box.top, 0))
        image.SetMetaData("Segmentation_ReferenceImageExtentOffset", f"{box.left} {box.top} 0")
        for layer, name in enumerate(case.regions):
            for key, value in {"Name": name, "Layer": layer, "LabelValue": 1}.items():
                image.SetMetaData(f"Segment{layer}_{key}", str(value))
        SimpleITK.WriteImage(image, root / f"{case.name}.seg.nrrd", useCompression=True)


def dicom_of(pixels: np.ndarray, **tags: Any) -> pydicom.Dataset:
    """With all that a study needs."""
    scan = pydicom.Dataset()
    scan.file_meta = pydicom.FileMetaDataset()
    scan.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    scan.SOPClassUID, scan.Modality = UltrasoundImageStorage, "US"
    if len(pixels.shape) == 3:
        scan.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    scan.set_pixel_data(pixels, "MONOCHROME2", 8)
    scan.StudyInstanceUID, scan.SeriesInstanceUID = generate_uid(), generate_uid()
    for keyword in ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyID"):
        setattr(scan, keyword, "")
    scan.AccessionNumber, scan.StudyDate, scan.StudyTime = "", "20200101", "120000"
    for keyword, value in tags.items():
        setattr(scan, keyword, value)
    return scan


def segmentation_of(scan: pydicom.Dataset, case: Case, kind: str = "BINARY") -> pydicom.Dataset:
    segments = [
        highdicom.seg.SegmentDescription(n, name, codes.SCT.Tissue, codes.SCT.Nodule, "MANUAL")
        for n, name in enumerate(case.regions, start=1)
    ]
    stacked = np.stack(list(case.regions.values()), -1)[None]
    planes = case.levels if kind == "LABELMAP" else stacked
    return highdicom.seg.Segmentation(
        [scan], planes, kind, segments, generate_uid(), 2, generate_uid(), 1, *"abcd"
    )


def dicom_seg(root: Path, cases: Iterable[Case], kind: str = "BINARY") -> None:
    """As a PACS exports them: no name ties a segmentation to its scan."""
    for case in cases:
        scan = dicom_of(case.grey)
        scan.save_as(saved(root / f"{case.name}.dcm"), enforce_file_format=True)
        segmentation = segmentation_of(scan, case, kind)
        segmentation.save_as(saved(root / "derived" / segmentation.SOPInstanceUID))


def coco(root: Path, cases: Iterable[Case], as_runs: bool = False) -> None:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, case in enumerate(cases, start=1):
        write_scan(root / "images/default", case)
        height, width = case.grey.shape
        images.append(
            {"id": number, "file_name": f"{case.name}.png", "height": height, "width": width}
        )
        for category, mask in enumerate(case.regions.values(), start=1):
            outline: Any = [polygon.ravel().tolist() for polygon in polygons_of(mask)]
            if as_runs:
                outline = coco_masks.encode(np.asfortranarray(mask.view(np.uint8)))
                outline["counts"] = outline["counts"].decode()
            annotations.append(
                {"image_id": number, "category_id": category, "segmentation": outline}
            )
    categories = [{"id": n, "name": name} for n, name in enumerate(case.regions, start=1)]
    content = {"categories": categories, "images": images, "annotations": annotations}
    saved(root / "annotations/instances_default.json").write_text(json.dumps(content))


def labelme(root: Path, cases: Iterable[Case], as_masks: bool = False) -> None:
    def shapes(name: str, mask: np.ndarray) -> list[dict[str, Any]]:
        if not as_masks:
            return [{"label": name, "points": each[:, 0].tolist()} for each in find_outlines(mask)]
        box = Box.bounding(mask)
        Image.fromarray(box.of(mask).view(np.uint8)).save(picture := io.BytesIO(), "PNG")
        corners = [[box.left, box.top], [box.right - 1, box.bottom - 1]]
        encoded = base64.b64encode(picture.getvalue()).decode()
        return [{"label": name, "shape_type": "mask", "points": corners, "mask": encoded}]

    for case in cases:
        write_scan(root, case)
        content = {
            "shapes": [shape for region in case.regions.items() for shape in shapes(*region)],
            "imagePath": f"{case.name}.png",
            **dict(zip(("imageHeight", "imageWidth"), case.grey.shape, strict=True)),
        }
        (root / f"{case.name}.json").write_text(json.dumps(content))


def cvat(root: Path, cases: Iterable[Case], as_masks: bool = False) -> None:
    top = ElementTree.Element("annotations")

    def add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k: str(v) for k, v in values.items()})

    for number, case in enumerate(cases):
        write_scan(root / "images", case)
        height, width = case.grey.shape
        image = add(top, "image", id=number, name=f"{case.name}.png", width=width, height=height)
        for name, mask in case.regions.items():
            box = Box.bounding(mask)
            changes = np.flatnonzero(np.diff(box.of(mask).ravel(), prepend=False))
            runs = ", ".join(map(str, np.diff(changes, prepend=0, append=box.area)))
            place = {"left": box.left, "top": box.top, "width": box.width, "height": box.height}
            if as_masks:
                add(image, "mask", label=name, rle=runs, **place)
            for polygon in () if as_masks else polygons_of(mask):
                add(image, "polygon", label=name, points=";".join(f"{x},{y}" for x, y in polygon))
    ElementTree.ElementTree(top).write(root / "annotations.xml", "utf-8", xml_declaration=True)


def voc(root: Path, cases: Iterable[Case]) -> None:
    # The last two are equally bright.
    colours = np.array([(0, 0, 0), (250, 50, 83), (61, 140, 110)], np.uint8)
    for case in cases:
        write_scan(root / "JPEGImages", case)
        for folder in ("SegmentationClass", "SegmentationObject"):
            Image.fromarray(colours[case.levels]).save(saved(root / folder / f"{case.name}.png"))
    lines = (
        f"{name}:{','.join(map(str, colour))}::"
        for name, colour in zip(["background", *case.regions], colours, strict=False)
    )
    (root / "labelmap.txt").write_text("\n".join(["# label:color_rgb:parts:actions", *lines]))


WRITERS: dict[str, Writer] = {
    "PNG": png,
    "NIfTI": itk_snap,
    "NRRD": slicer,
    "DICOM SEG": dicom_seg,
    "COCO": coco,
    "LabelMe": labelme,
    "CVAT XML": cvat,
    "CVAT VOC": voc,
}

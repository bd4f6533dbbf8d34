"""What a DICOM file says of the size of its pixels, and of where its pictures lie."""

import math

import numpy as np
from pydicom import Dataset

from thyroseg.scans.box import Box
from thyroseg.scans.frame import Calibration, Spacing

TWO_DIMENSIONAL, CENTIMETRES = 1, 3
# M-mode, a spectrum and a waveform, as RegionSpatialFormat numbers them.
TRACES = (2, 3, 4)
CORNERS = [f"RegionLocation{corner}" for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
# Scanners overrun the picture by a pixel; more means that it was resized after calibration.
MAX_OVERRUN_PX = 2


def read_calibration(dataset: Dataset, number: int) -> tuple[Calibration, ...]:
    """Gives the scale of each part of that frame that has one."""
    if _was_resized(dataset):
        return ()
    found = [_read_scale(region) for region in _read_regions(dataset) if _is_calibrated(region)]
    spacing, source = _read_pixel_spacing(dataset, number)
    if not found and spacing and not spacing.is_placeholder:
        return (Calibration(_cover_picture(dataset), spacing, source),)
    return tuple(found)


def read_aspect(dataset: Dataset, number: int) -> float:
    """Gives a pixel's height over its width."""
    if (
        shape := _parse_spacing(dataset.get("PixelAspectRatio"))
        or _read_pixel_spacing(dataset, number)[0]
    ):
        return shape.y / shape.x
    return 1


def read_views(dataset: Dataset) -> tuple[Box, ...]:
    """Gives the parts that are 2D pictures, or none where the file shows one and nothing else."""
    regions = [] if _was_resized(dataset) else _read_regions(dataset)
    boxes = [
        _read_box(each).overlap(_cover_picture(dataset)) for each in regions if _is_picture(each)
    ]
    views: list[Box] = []
    # A colour box or an inset lies within a larger region.
    for box in sorted(boxes, key=lambda box: -box.area):
        if all(box.overlap(view).area < box.area / 4 for view in views) and box.area:
            views.append(box)
    has_trace = any(region.get("RegionSpatialFormat") in TRACES for region in regions)
    return (
        tuple(sorted(views, key=lambda box: box.left + box.top))
        if len(views) + has_trace > 1
        else ()
    )


def _read_regions(dataset: Dataset) -> list[Dataset]:
    regions = dataset.get("SequenceOfUltrasoundRegions") or []
    return [region for region in regions if all(region.get(key) is not None for key in CORNERS)]


def _was_resized(dataset: Dataset) -> bool:
    return any(
        max(box.right - dataset.Columns, box.bottom - dataset.Rows) > MAX_OVERRUN_PX
        for box in map(_read_box, filter(_is_picture, _read_regions(dataset)))
    )


def _is_picture(region: Dataset) -> bool:
    return bool(region.get("RegionSpatialFormat", TWO_DIMENSIONAL) == TWO_DIMENSIONAL)


def _is_calibrated(region: Dataset) -> bool:
    return _is_picture(region) and all(
        region.get(f"PhysicalUnits{axis}Direction") == CENTIMETRES
        and 0 < abs(region.get(f"PhysicalDelta{axis}") or 0) < math.inf
        for axis in "XY"
    )


def _read_scale(region: Dataset) -> Calibration:
    # The sign is only a direction.
    spacing = Spacing(10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY))
    return Calibration(_read_box(region), spacing, "SequenceOfUltrasoundRegions")


def _read_pixel_spacing(dataset: Dataset, number: int) -> tuple[Spacing | None, str]:
    holder = find_holder(dataset, "PixelMeasuresSequence", number)
    source = "PixelSpacing" if holder is dataset else "PixelMeasuresSequence"
    return _parse_spacing(holder.get("PixelSpacing")), source


def _parse_spacing(value: object) -> Spacing | None:
    """Parses DICOM's pair, which has the step down before the step across."""
    steps = [float(step or 0) for step in np.ravel(np.array(value, object))]
    is_sound = len(steps) == 2 and all(0 < step < math.inf for step in steps)
    return Spacing(x=steps[1], y=steps[0]) if is_sound else None


def _read_box(region: Dataset) -> Box:
    left, top, right, bottom = (region[key].value for key in CORNERS)
    return Box(left, top, right + 1, bottom + 1)


def _cover_picture(dataset: Dataset) -> Box:
    return Box(0, 0, dataset.Columns, dataset.Rows)


def find_holder(dataset: Dataset, sequence: str, number: int = 1) -> Dataset:
    """Finds that sequence's item for this frame, or for all frames, or else the file itself."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[number - 1 : number]
    for groups in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])):
        if items := groups.get(sequence):
            return items[0]
    return dataset

"""What a DICOM file says of the size of its pixels, and of where its pictures lie."""

import math

import numpy as np
from pydicom import Dataset

from thyroseg.scans.box import Box
from thyroseg.scans.dicom.groups import holder_of
from thyroseg.scans.frame import Calibration, Spacing

TWO_DIMENSIONAL, CENTIMETRES = 1, 3
# M-mode, a spectrum and a waveform, as RegionSpatialFormat numbers them.
TRACES = (2, 3, 4)
CORNERS = [f"RegionLocation{corner}" for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
# Scanners overrun the picture by a pixel; more means that it was resized after calibration.
MAX_OVERRUN_PX = 2


def calibration_of(dataset: Dataset, number: int) -> tuple[Calibration, ...]:
    if _was_resized(dataset):
        return ()
    found = [_scale_of(region) for region in _regions(dataset) if _is_calibrated(region)]
    spacing, source = _pixel_spacing(dataset, number)
    if not found and spacing and not spacing.is_placeholder:
        return (Calibration(_whole(dataset), spacing, source),)
    return tuple(found)


def aspect_of(dataset: Dataset, number: int) -> float:
    if (
        shape := _row_and_column(dataset.get("PixelAspectRatio"))
        or _pixel_spacing(dataset, number)[0]
    ):
        return shape.y / shape.x
    return 1


def views_of(dataset: Dataset) -> tuple[Box, ...]:
    """Empty where the file shows one picture and nothing else, which may overrun its region."""
    regions = [] if _was_resized(dataset) else _regions(dataset)
    boxes = [_box(each).overlap(_whole(dataset)) for each in regions if _is_picture(each)]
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


def _regions(dataset: Dataset) -> list[Dataset]:
    regions = dataset.get("SequenceOfUltrasoundRegions") or []
    return [region for region in regions if all(region.get(key) is not None for key in CORNERS)]


def _was_resized(dataset: Dataset) -> bool:
    return any(
        max(box.right - dataset.Columns, box.bottom - dataset.Rows) > MAX_OVERRUN_PX
        for box in map(_box, filter(_is_picture, _regions(dataset)))
    )


def _is_picture(region: Dataset) -> bool:
    return bool(region.get("RegionSpatialFormat", TWO_DIMENSIONAL) == TWO_DIMENSIONAL)


def _is_calibrated(region: Dataset) -> bool:
    return _is_picture(region) and all(
        region.get(f"PhysicalUnits{axis}Direction") == CENTIMETRES
        and 0 < abs(region.get(f"PhysicalDelta{axis}") or 0) < math.inf
        for axis in "XY"
    )


def _scale_of(region: Dataset) -> Calibration:
    # The sign is only a direction.
    spacing = Spacing(10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY))
    return Calibration(_box(region), spacing, "SequenceOfUltrasoundRegions")


def _pixel_spacing(dataset: Dataset, number: int) -> tuple[Spacing | None, str]:
    holder = holder_of(dataset, "PixelMeasuresSequence", number)
    source = "PixelSpacing" if holder is dataset else "PixelMeasuresSequence"
    return _row_and_column(holder.get("PixelSpacing")), source


def _row_and_column(value: object) -> Spacing | None:
    """DICOM gives the step down before the step across."""
    steps = [float(step or 0) for step in np.ravel(np.array(value, object))]
    is_sound = len(steps) == 2 and all(0 < step < math.inf for step in steps)
    return Spacing(x=steps[1], y=steps[0]) if is_sound else None


def _box(region: Dataset) -> Box:
    left, top, right, bottom = (region[key].value for key in CORNERS)
    return Box(left, top, right + 1, bottom + 1)


def _whole(dataset: Dataset) -> Box:
    return Box(0, 0, dataset.Columns, dataset.Rows)

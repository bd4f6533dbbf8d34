"""DICOM files. Only the tags that describe the pixels are kept, and no value is ever printed."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.uid import (
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGExtended12Bit,
    JPEGLossless,
    JPEGLosslessSV1,
)

from thyroseg.scans.frame import (
    Box,
    Frame,
    Spacing,
    UnreadableScan,
    refuse_if_too_large,
    to_eight_bits,
)

IMAGE_PIXEL_GROUP = range(0x0028_0002, 0x0028_1224)
ULTRASOUND_REGIONS, PIXEL_DATA = 0x0018_6011, 0x7FE0_0010
TAGS = [*IMAGE_PIXEL_GROUP, ULTRASOUND_REGIONS, PIXEL_DATA]
TWO_DIMENSIONAL, CENTIMETRES = 1, 3
# Scanners overrun the picture by a pixel; more means that it was resized after calibration.
MAX_OVERRUN_PX = 2

# pydicom's warnings quote tag values.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")


def dicom_frames(file: BinaryIO) -> Iterator[Frame]:
    try:
        header = _read(file, stop_before_pixels=True)
        if "Rows" not in header:
            raise UnreadableScan("the DICOM file holds no picture, or is cut off before it")
        refuse_if_too_large(header.Columns, header.Rows)
        dataset = _read(file, stop_before_pixels=False)
        calibration = _calibration(dataset)
        count = int(dataset.get("NumberOfFrames") or 1)
        number = 0
        for number, pixels in enumerate(_decode(dataset, count), start=1):
            yield Frame(_grey(pixels, dataset), calibration, number, max(count, number))
        if number < count:
            raise UnreadableScan(f"the DICOM file is cut off after {number} of {count} frames")
    except UnreadableScan:
        raise
    except Exception:  # Many types, and their text may quote a tag.
        raise UnreadableScan("the DICOM file is cut off or damaged") from None


def _read(file: BinaryIO, stop_before_pixels: bool) -> pydicom.FileDataset:
    file.seek(0)
    dataset = pydicom.dcmread(
        file, force=True, specific_tags=TAGS, stop_before_pixels=stop_before_pixels
    )
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _decode(dataset: pydicom.FileDataset, count: int) -> Iterator[np.ndarray]:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in (JPEGLossless, JPEGLosslessSV1) and dataset.BitsAllocated == 8:
        return _lossless_jpeg(dataset, count)
    name = syntax.name if syntax.is_transfer_syntax else "a private format"
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise UnreadableScan(f"its compression ({name}) cannot be read; export frames") from None
    plugins = set(decoder.available_plugins)
    too_deep = syntax == JPEGExtended12Bit and dataset.BitsStored > 8 and plugins == {"pillow"}
    if too_deep or not decoder.is_available:
        raise UnreadableScan(f"its compression ({name}) needs `pip install 'pylibjpeg[all]'`")
    return iter_pixels(dataset)


def _lossless_jpeg(dataset: pydicom.Dataset, count: int) -> Iterator[np.ndarray]:
    """Pillow reads it at 8 bits, but pydicom would ask for a plugin under the GPL."""
    for codestream in generate_frames(dataset.PixelData, number_of_frames=count):
        pixels = np.asarray(Image.open(io.BytesIO(codestream), formats=["JPEG"]))
        yield pixels[..., 0] if dataset.PhotometricInterpretation.startswith("YBR") else pixels


def _grey(pixels: np.ndarray, dataset: pydicom.Dataset) -> np.ndarray:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
    pixels = to_eight_bits(pixels)
    if pixels.ndim == 3:  # One frame at a time, so a third axis is colour; YBR arrives as RGB.
        return np.asarray(Image.fromarray(pixels).convert("L"))
    return 255 - pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels


def _calibration(dataset: pydicom.Dataset) -> tuple[tuple[Box, Spacing], ...]:
    if regions := dataset.get("SequenceOfUltrasoundRegions"):
        found = [_region(region) for region in regions if _is_spatial(region)]
    elif np.size(spacing := dataset.get("PixelSpacing")) == 2:
        whole = Box(0, 0, dataset.Columns, dataset.Rows)
        found = [(whole, Spacing(x=float(spacing[1] or 0), y=float(spacing[0] or 0)))]
    else:
        return ()
    for box, _ in found:
        if max(box.right - dataset.Columns, box.bottom - dataset.Rows) > MAX_OVERRUN_PX:
            return ()
    return tuple(entry for entry in found if all(0 < mm < math.inf for mm in entry[1]))


def _is_spatial(region: pydicom.Dataset) -> bool:
    corners = [f"RegionLocation{corner}" for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    return (
        region.get("RegionSpatialFormat", TWO_DIMENSIONAL) == TWO_DIMENSIONAL
        and region.get("PhysicalUnitsXDirection") == CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == CENTIMETRES
        and all(
            region.get(key) is not None for key in (*corners, "PhysicalDeltaX", "PhysicalDeltaY")
        )
    )


def _region(region: pydicom.Dataset) -> tuple[Box, Spacing]:
    box = Box(
        region.RegionLocationMinX0,
        region.RegionLocationMinY0,
        region.RegionLocationMaxX1 + 1,
        region.RegionLocationMaxY1 + 1,
    )
    # The sign is only a direction.
    return box, Spacing(10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY))

"""A DICOM file's stored pixels, a frame at a time. Colour comes out as RGB."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.pixels import as_pixel_options, get_decoder

from thyroseg.scans.damage import naming_damage
from thyroseg.scans.dicom.pixel_data import DAMAGED, PixelData
from thyroseg.scans.frame import DamagedScan, UnreadableScan

# Pillow reads lossless JPEG at 8 bits, where pydicom would ask for a plugin under the GPL.
JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
# JPEG 2000's decoder undoes the other two itself.
YBR = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422")
NOT_ITS_SIZE = "the DICOM file is damaged: its picture is not of the size it states"
# pydicom raises RuntimeError for a codestream that no decoder takes, and for an unknown VR.
PYDICOM_ERRORS = (BytesLengthException, InvalidDicomError, RuntimeError)


def count_frames(dataset: Dataset, pixels: PixelData) -> int:
    """Counts the frames. Uncompressed data may hold more than its tag says."""
    stated = int(dataset.get("NumberOfFrames") or 1)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_transfer_syntax or syntax.is_compressed:
        return stated
    bits = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * dataset.BitsAllocated
    if pixels.length >= stated * bits // 8:
        # Tools that decompress a JPEG often leave its tag, which says that colour is halved.
        dataset.PhotometricInterpretation = dataset.PhotometricInterpretation.removesuffix("_422")
        return max(stated, 8 * pixels.length // bits)
    if (
        not dataset.PhotometricInterpretation.endswith("_422")
        or pixels.length < stated * bits // 12
    ):
        raise DamagedScan(f"{DAMAGED}: it lacks some of its pixels")
    return stated


def decode_frames(
    dataset: Dataset, pixels: PixelData, count: int, damaged: set[int]
) -> Iterator[np.ndarray]:
    """Yields each frame. One that cannot be decoded is zeros, and its number joins `damaged`."""
    said_ybr = dataset.PhotometricInterpretation in YBR
    for number, stored in enumerate(_read_stored(dataset, pixels, count), start=1):
        if stored is None:
            damaged.add(number)
            yield np.zeros((dataset.Rows, dataset.Columns), np.uint8)
        else:
            is_colour = stored.ndim == 3 and stored.dtype == np.uint8
            yield _convert_to_rgb(stored, said_ybr) if is_colour else stored


def _read_stored(dataset: Dataset, pixels: PixelData, count: int) -> Iterator[np.ndarray | None]:
    syntax = dataset.file_meta.TransferSyntaxUID
    is_plain_jpeg = syntax in JPEG and dataset.BitsAllocated == 8
    if not is_plain_jpeg:
        _require_decoder(dataset)
    if not syntax.is_compressed:
        yield from _decode(dataset, pixels.from_the_start(), pixels.representation, count)
        return
    if syntax != uid.RLELossless:
        dataset.PlanarConfiguration = 0  # The codestream has its own order.
    for codestream in generate_frames(pixels.from_the_start(), number_of_frames=count):
        try:
            with naming_damage(DAMAGED, *PYDICOM_ERRORS):
                if is_plain_jpeg:
                    stored = _decode_jpeg(codestream, dataset)
                else:
                    stored = next(_decode(dataset, io.BytesIO(encapsulate([codestream])), "OB", 1))
        except DamagedScan:
            if count == 1:
                raise
            yield None
        else:
            yield stored


def _decode(dataset: Dataset, file: BinaryIO, kind: str, count: int) -> Iterator[np.ndarray]:
    options = as_pixel_options(dataset, number_of_frames=count)
    options.pop("extended_offsets", None)  # They are the whole loop's.
    arrays = get_decoder(dataset.file_meta.TransferSyntaxUID).iter_array(
        file, raw=True, pixel_keyword="PixelData", pixel_vr=kind, **options
    )
    return (array for array, _ in arrays)


def _require_decoder(dataset: Dataset) -> None:
    syntax = dataset.file_meta.TransferSyntaxUID
    name = syntax.name if syntax.is_transfer_syntax else "a private format"
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise UnreadableScan(f"its compression ({name}) cannot be read; export frames") from None
    plugins = set(decoder.available_plugins)
    too_deep = syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8 and plugins == {"pillow"}
    if too_deep or not decoder.is_available:
        raise UnreadableScan(f"its compression ({name}) needs `pip install 'pylibjpeg[all]'`")


def _decode_jpeg(codestream: bytes, dataset: Dataset) -> np.ndarray:
    image = Image.open(io.BytesIO(codestream), formats=["JPEG"])
    if image.size != (dataset.Columns, dataset.Rows):
        raise UnreadableScan(NOT_ITS_SIZE)
    if image.mode == "RGB":
        # Told that the stream is RGB already, libjpeg converts nothing.
        image.tile = [tile._replace(args=("RGB", "RGB")) for tile in image.tile]
    return np.asarray(image)


def _convert_to_rgb(stored: np.ndarray, said_ybr: bool) -> np.ndarray:
    """Takes the greyer of two readings, since the tag is often wrong and a scan is mostly grey."""
    sample = stored[::8, ::8].astype(int)
    colour_as_rgb = np.median(np.ptp(sample, axis=-1))
    colour_as_ybr = 2 * np.median(np.abs(sample[..., 1:] - 128).max(-1))
    said, other = (colour_as_ybr, colour_as_rgb) if said_ybr else (colour_as_rgb, colour_as_ybr)
    is_ybr = not said_ybr if other < said / 2 else said_ybr
    if not is_ybr:
        return stored
    luma, blue, red = cv2.split(stored)  # pydicom's own conversion takes twenty times as long.
    return cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB)

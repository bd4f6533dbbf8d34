"""A DICOM file's stored pixels, a frame at a time. Colour comes out as RGB."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import convert_color_space, get_decoder, iter_pixels

from thyroseg.scans.frame import UnreadableScan

# Pillow reads lossless JPEG at 8 bits, where pydicom would ask for a plugin under the GPL.
JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
# JPEG 2000's decoder undoes the other two itself.
YBR = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422")


def decoded(dataset: Dataset, count: int) -> Iterator[np.ndarray]:
    said_ybr = dataset.PhotometricInterpretation in YBR
    for stored in _stored(dataset, count):
        is_colour = stored.ndim == 3 and stored.dtype == np.uint8
        yield _as_rgb(stored, said_ybr) if is_colour else stored


def _stored(dataset: Dataset, count: int) -> Iterator[np.ndarray]:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in JPEG and dataset.BitsAllocated == 8:
        return (
            _jpeg(each, dataset)
            for each in generate_frames(dataset.PixelData, number_of_frames=count)
        )
    _require_decoder(dataset)
    if syntax.is_compressed:
        if syntax != uid.RLELossless:
            dataset.PlanarConfiguration = 0  # The codestream has its own order.
    elif len(dataset.PixelData) >= 3 * dataset.Rows * dataset.Columns * count:
        # Tools that decompress a JPEG often leave its tag, which says that colour is halved.
        dataset.PhotometricInterpretation = dataset.PhotometricInterpretation.removesuffix("_422")
    return iter_pixels(dataset, raw=True)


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


def _jpeg(codestream: bytes, dataset: Dataset) -> np.ndarray:
    image = Image.open(io.BytesIO(codestream), formats=["JPEG"])
    if image.size != (dataset.Columns, dataset.Rows):
        raise UnreadableScan("the DICOM file is damaged: its picture is not of the size it states")
    if image.mode == "RGB":
        # Told that the stream is RGB already, libjpeg converts nothing.
        image.tile = [tile._replace(args=("RGB", "RGB")) for tile in image.tile]
    return np.asarray(image)


def _as_rgb(stored: np.ndarray, said_ybr: bool) -> np.ndarray:
    """The tag is often wrong. A scan is mostly grey, and the wrong reading is green and pink."""
    sample = stored[::8, ::8].astype(int)
    colour_as_rgb = np.median(np.ptp(sample, axis=-1))
    colour_as_ybr = 2 * np.median(np.abs(sample[..., 1:] - 128).max(-1))
    said, other = (colour_as_ybr, colour_as_rgb) if said_ybr else (colour_as_rgb, colour_as_ybr)
    is_ybr = not said_ybr if other < said / 2 else said_ybr
    return convert_color_space(stored, "YBR_FULL", "RGB") if is_ybr else stored

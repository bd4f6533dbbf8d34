"""PNG, JPEG, BMP and TIFF files."""

import warnings
from collections.abc import Iterator
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from thyroseg.scans.frame import (
    TOO_LARGE,
    Frame,
    UnreadableScan,
    refuse_if_too_large,
    to_eight_bits,
)

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
WHITE_IS_ZERO = 0

# Whatever Pillow warns of either does no harm or is refused below with its own message.
warnings.filterwarnings("ignore", module=r"PIL\.")


def picture_frames(file: BinaryIO, as_mask: bool = False) -> Iterator[Frame]:
    """Frames are upright, as a viewer shows them. Only a TIFF has more than one."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            for index in range(count):
                image.seek(index)
                refuse_if_too_large(*image.size)
                grey = _grey(image, file, index, as_mask)
                yield Frame(grey, number=index + 1, count=count)
    except UnreadableScan:
        raise
    except Image.DecompressionBombError:
        raise UnreadableScan(f"the picture is {TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise UnreadableScan("the picture's header is cut off or damaged") from None
    except Exception:  # Decoders raise many types on damaged data.
        raise UnreadableScan("the picture is cut off or damaged") from None


def _grey(image: ImageFile.ImageFile, file: BinaryIO, index: int, as_mask: bool) -> np.ndarray:
    if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
        return _deep_colour(image, file, index)
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith(("I", "F")):
        grey = to_eight_bits(np.asarray(upright))
        # Pillow inverts such a TIFF only at 8 bits or fewer.
        inverted = image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
        return 255 - grey if inverted else grey
    return _mask_values(upright) if as_mask else np.asarray(upright.convert("L"))


def _mask_values(image: Image.Image) -> np.ndarray:
    """Labelling tools also mark a nodule by palette index, or by paint on a clear layer."""
    if image.mode == "P":
        indices, colours = np.asarray(image), np.asarray(image.convert("RGB"))
        in_colour = (colours != colours[..., :1]).any()
        black_is_not_index_0 = (~colours.any(-1) & (indices > 0)).any()
        if in_colour and not black_is_not_index_0:
            return indices
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA"))[..., 3]
        if alpha.min() == 0 < alpha.max():
            return alpha
    return np.asarray(image.convert("L"))


def _deep_colour(image: ImageFile.ImageFile, file: BinaryIO, index: int) -> np.ndarray:
    """Pillow keeps only the top 8 bits of 16-bit colour, which leaves a 12-bit scan black."""
    image.load()  # Finds damage without OpenCV's printing.
    file.seek(0)
    data = np.frombuffer(file.read(), np.uint8)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    _, (page,) = cv2.imdecodemulti(data, flags, range=(index, index + 1))
    return cv2.cvtColor(to_eight_bits(page), cv2.COLOR_BGR2GRAY)

"""PNG, JPEG, BMP and TIFF files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from thyroseg.scans.damage import naming_damage
from thyroseg.scans.depth import GreyScale
from thyroseg.scans.frame import TOO_LARGE, DamagedScan, Frame, UnreadableScan, refuse_if_too_large
from thyroseg.scans.paint import read_painted_levels

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
WHITE_IS_ZERO = 0
DAMAGED = "the picture is cut off or damaged"

# Whatever Pillow warns of either does no harm or is refused below with its own message.
warnings.filterwarnings("ignore", module=r"PIL\.")


def read_picture(file: BinaryIO, as_mask: bool) -> Iterator[Frame]:
    """Yields the frames upright, as a viewer shows them. A TIFF or a PNG may have several."""
    with naming_damage(DAMAGED), _open(file) as image:
        count = getattr(image, "n_frames", 1) if image.format in ("TIFF", "PNG") else 1
        # Deep pages are read twice, first for their scale, unless there is only one.
        page_at = lru_cache(1)(partial(_read_page, image, file))

        @cache
        def scale() -> GreyScale:
            pages = map(page_at, range(count))
            return GreyScale.of((p for p in pages if isinstance(p, np.ndarray)), as_mask)

        for index in range(count):
            page, stored = page_at(index), None
            if isinstance(page, np.ndarray):
                inverted = _white_is_zero(image)
                stored = page if as_mask and page.dtype.kind in "ui" and not inverted else None
                pixels = scale().applied(page)
                page = Image.fromarray(255 - pixels if inverted else pixels)
            grey, colour = read_painted_levels(page) if as_mask else _split_grey_and_colour(page)
            is_lossy = image.format in ("JPEG", "MPO") or "jpeg" in str(
                image.info.get("compression")
            )
            yield Frame(grey, (), index + 1, count, colour, is_lossy=is_lossy, stored=stored)


@contextmanager
def _open(file: BinaryIO) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(file, formats=FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise UnreadableScan(f"the picture is {TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise DamagedScan("the picture's header is cut off or damaged") from None
    except TypeError as error:
        if str(error) != "Missing dimensions":  # Pillow's words for a TIFF page that is cut off.
            raise
        raise DamagedScan(DAMAGED) from None


def _read_page(image: ImageFile.ImageFile, file: BinaryIO, index: int) -> Image.Image | np.ndarray:
    """Reads one page, as an array where it is deeper than 8 bits."""
    image.seek(index)
    refuse_if_too_large(*image.size)
    if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
        return _read_deep_colour(image, file, index)
    upright = ImageOps.exif_transpose(image)
    return np.asarray(upright) if upright.mode.startswith(("I", "F")) else upright


def _white_is_zero(image: Image.Image) -> bool:
    """Tells whether a TIFF is inverted. Pillow undoes that only at 8 bits or fewer."""
    return image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO


def _split_grey_and_colour(page: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    colour = None if page.mode in ("1", "L", "LA") else np.asarray(page.convert("RGB"))
    return np.asarray(page.convert("L")), colour


def _read_deep_colour(image: ImageFile.ImageFile, file: BinaryIO, index: int) -> np.ndarray:
    """Reads 16-bit colour, of which Pillow keeps the top 8 bits and leaves a 12-bit scan black."""
    image.load()  # Finds damage without OpenCV's printing.
    file.seek(0)
    data = np.frombuffer(file.read(), np.uint8)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    _, (page,) = cv2.imdecodemulti(data, flags, range=(index, index + 1))
    return cv2.cvtColor(page, cv2.COLOR_BGR2RGB)

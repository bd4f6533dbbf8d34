"""Any supported file to frames, told apart by content and never by extension."""

import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import BinaryIO

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan
from thyroseg.scans.labels import cut_at_half
from thyroseg.scans.listing import EXTENSIONS
from thyroseg.scans.picture import SIGNATURES, read_picture

# Old DICOM files have no preamble, and start with a tag of group 2 or 8.
BARE_DICOM = re.compile(rb"\x02\x00[\x00-\x02\x10]\x00|\x08\x00")
UNSUPPORTED = {".webp", ".heic", ".avif", ".jp2", ".nhdr", ".mha", ".mhd"}
OTHER_FORMAT = "not a PNG, JPEG, BMP, TIFF, DICOM, video, NIfTI or NRRD file"
NIFTI_STARTS = [length.to_bytes(4, order) for length in (348, 540) for order in ("little", "big")]
# The first box of an MP4 or a QuickTime file. Phones' still pictures have these brands in it.
MOVIE_BOXES, STILL_BRANDS = (b"ftyp", b"moov", b"mdat", b"wide"), (b"hei", b"mif", b"avif")
# Matroska, ASF, an MPEG program, Flash and GIF.
VIDEO_STARTS = (b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75", b"\0\0\1\xba", b"FLV\1", b"GIF8")


def read_frames(
    file: BinaryIO, as_mask: bool = False, name: str = "", keep_damaged: bool = False
) -> Iterator[Frame]:
    """Yields a file's frames, or raises `UnreadableScan`.

    `name` tells a scan that cannot be read from a file that was never meant as one. With
    `keep_damaged`, a DICOM loop goes on past a frame that cannot be decoded.
    """
    head = read_head(file)
    if is_dicom(head):
        from thyroseg.scans.dicom import read_dicom  # pydicom is slow to import.

        return read_dicom(file, as_mask, keep_damaged)
    # A bitmap's signature is two letters that may start a text, but its reserved bytes are zero.
    if head.startswith(SIGNATURES) and not (head.startswith(b"BM") and b"\0" not in head):
        return read_picture(file, as_mask)
    if holds_voxels(head, name):
        from thyroseg.scans.voxels import read_voxel_frames  # So is nibabel.

        return read_voxel_frames(file)
    from thyroseg.scans.video import is_video, read_video  # And PyAV.

    if _starts_as_video(head) or (_may_be_video(head, name) and is_video(file)):
        return read_video(file)
    kind = UnreadableScan if _is_named_as_a_scan(name, is_empty=not head) else NotAScan
    raise kind(OTHER_FORMAT if head else "the file is empty")


def read_head(file: BinaryIO) -> bytes:
    """Reads the bytes that tell a file's format."""
    file.seek(0)
    head = file.read(132)
    file.seek(0)
    return head


def is_dicom(head: bytes) -> bool:
    return head[128:] == b"DICM" or bool(BARE_DICOM.match(head))


def holds_voxels(head: bytes, name: str) -> bool:
    """Tells whether a file is NIfTI or NRRD. Only its name tells a packed NIfTI from an archive."""
    is_nifti = head[:4] in NIFTI_STARTS or (head[:2] == b"\x1f\x8b" and ".nii" in name.lower())
    return is_nifti or head.startswith(b"NRRD")


def _starts_as_video(head: bytes) -> bool:
    """Knows the usual containers, so that one which FFmpeg cannot open is named as damaged."""
    is_movie = head[4:8] in MOVIE_BOXES and b"\0" in head and not head[8:].startswith(STILL_BRANDS)
    return is_movie or (head[:4], head[8:12]) == (b"RIFF", b"AVI ") or head.startswith(VIDEO_STARTS)


def _may_be_video(head: bytes, name: str) -> bool:
    """Spares FFmpeg a document or an archive, in which it would find any picture that they hold."""
    suffix = PurePath(name.lower()).suffix
    is_other = suffix not in EXTENSIONS and not _get_media_type(suffix, "video/").startswith(
        "video/"
    )
    is_other |= head.startswith((b"%PDF", b"PK\3\4")) or head[8:].startswith(STILL_BRANDS)
    return bool(head) and not is_other


def _get_media_type(suffix: str, default: str = "") -> str:
    return mimetypes.types_map.get(suffix, default)


def read_still(path: Path, as_mask: bool = False) -> np.ndarray:
    """Reads the grey pixels of a file that must hold one frame."""
    return read_one_frame(path, as_mask).grey


def read_one_frame(path: Path, as_mask: bool = False) -> Frame:
    """Reads a file that must hold one frame."""
    try:
        with path.open("rb") as file:
            frame = next(read_frames(file, as_mask))
    except UnreadableScan as cause:
        raise UserError(f"{path}: {cause}") from None
    if frame.count > 1:
        raise UserError(f"{path}: holds {frame.count} frames, where one is needed")
    return frame


def read_own_mask(path: Path) -> np.ndarray:
    """Reads a mask that thyroseg checked or wrote, which may have any shape."""
    return cut_at_half(read_still(path))


def _is_named_as_a_scan(name: str, is_empty: bool) -> bool:
    path = PurePath(name.lower().removesuffix(".gz"))
    is_video = _get_media_type(path.suffix).startswith("video/")
    # DICOM files often have no extension, and a copy that failed leaves one empty.
    return is_video or path.suffix in EXTENSIONS | UNSUPPORTED or (is_empty and not path.suffix)

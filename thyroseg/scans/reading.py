"""Any supported file to frames, told apart by content and never by extension."""

import mimetypes
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import BinaryIO

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan
from thyroseg.scans.labels import only_label
from thyroseg.scans.listing import EXTENSIONS
from thyroseg.scans.picture import SIGNATURES, picture_frames

# Old DICOM files have no preamble, and start with a tag of group 2 or 8.
BARE_DICOM = (b"\x02\x00\x00\x00", b"\x02\x00\x01\x00", b"\x08\x00")
UNSUPPORTED = {".gif", ".webp", ".heic", ".avif", ".jp2", ".nii", ".nrrd", ".mha", ".mhd", ".mkv"}


def read_frames(file: BinaryIO, as_mask: bool = False, name: str = "") -> Iterator[Frame]:
    """`name` only tells a scan that cannot be read from a file that was never meant as one."""
    head = file.read(132)
    file.seek(0)
    if head[128:] == b"DICM" or head.startswith(BARE_DICOM):
        from thyroseg.scans.dicom import dicom_frames  # pydicom is slow to import.

        return dicom_frames(file, as_mask)
    # A bitmap's signature is two letters that may start a text, but its reserved bytes are zero.
    if head.startswith(SIGNATURES) and not (head.startswith(b"BM") and b"\0" not in head):
        return picture_frames(file, as_mask)
    kind = UnreadableScan if _is_named_as_a_scan(name, is_empty=not head) else NotAScan
    raise kind("not a PNG, JPEG, BMP, TIFF or DICOM file" if head else "the file is empty")


def read_still(path: Path, as_mask: bool = False) -> np.ndarray:
    """The grey pixels of a file that must hold one frame."""
    try:
        with path.open("rb") as file:
            frame = next(read_frames(file, as_mask))
    except UnreadableScan as cause:
        raise UserError(f"{path}: {cause}") from None
    if frame.count > 1:
        raise UserError(f"{path}: holds {frame.count} frames, where one is needed")
    return frame.grey


def read_own_mask(path: Path) -> np.ndarray:
    """One that thyroseg checked or wrote, which may have any shape."""
    return only_label(read_still(path))


def _is_named_as_a_scan(name: str, is_empty: bool) -> bool:
    path = PurePath(name.lower().removesuffix(".gz"))
    is_video = (mimetypes.types_map.get(path.suffix) or "").startswith("video/")
    # DICOM files often have no extension, and a copy that failed leaves one empty.
    return is_video or path.suffix in EXTENSIONS | UNSUPPORTED or (is_empty and not path.suffix)

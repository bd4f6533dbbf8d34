"""Any supported file to frames, told apart by content and never by extension."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from thyroseg.errors import UserError
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.labels import label_values, only_label
from thyroseg.scans.picture import SIGNATURES, picture_frames

# Old DICOM files have no preamble, and start with a tag of group 2 or 8.
BARE_DICOM = (b"\x02\x00\x00\x00", b"\x02\x00\x01\x00", b"\x08\x00")


def read_frames(file: BinaryIO, as_mask: bool = False) -> Iterator[Frame]:
    head = file.read(132)
    file.seek(0)
    if not head:
        raise UnreadableScan("the file is empty")
    if head[128:] == b"DICM" or head.startswith(BARE_DICOM):
        from thyroseg.scans.dicom import dicom_frames  # pydicom is slow to import.

        return dicom_frames(file)
    if head.startswith(SIGNATURES):
        return picture_frames(file, as_mask)
    raise UnreadableScan("not a PNG, JPEG, BMP, TIFF or DICOM file")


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


def read_mask(path: Path) -> np.ndarray:
    """True on the nodule, from a mask saved as 0/1, 0/255, in one colour, or as JPEG."""
    grey = read_still(path, as_mask=True)
    if len(values := label_values(grey)) > 1:
        listed = ", ".join(map(str, [0, *values]))
        raise UserError(f"{path}: holds several labels ({listed}); save the nodule's alone")
    return only_label(grey)

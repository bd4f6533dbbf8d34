"""What both DICOM objects take from the picture that they refer to."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO
from uuid import NAMESPACE_OID, uuid5

import pydicom
from pydicom.uid import UID, generate_uid

from thyroseg.common.version import __version__
from thyroseg.inference.formats.subject import NoValidObject, Subject
from thyroseg.scans.reading import head_of, is_dicom
from thyroseg.scans.sources import OpenFile, Source

PRODUCT = "thyroseg"
IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# They must be there, and may be empty. Anonymisers often delete them.
MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
# Far above a scanner's own, so that viewers list these series last.
FIRST_SERIES_NUMBER = 9000

# Its warnings quote the patient's name.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")


def header_of(subject: Subject) -> pydicom.Dataset:
    """A copy of the source's tags."""
    header = _read(subject.source)
    for keyword in IDENTIFIERS:
        if not UID(str(header.get(keyword) or "")).is_valid:
            raise NoValidObject(f"its {keyword} is missing, or is no valid UID")
    if (header.Rows, header.Columns) != subject.frames[0].shape:
        raise NoValidObject("the outlines are of another picture")
    for keyword in MAY_BE_EMPTY:
        header.setdefault(keyword, None)
    return header


def is_loop(header: pydicom.Dataset) -> bool:
    """Only then may a reference name a frame."""
    return int(header.get("NumberOfFrames") or 1) > 1


def identity(subject: Subject, header: pydicom.Dataset, modality: str) -> dict[str, Any]:
    """As highdicom's arguments. One model's objects for one series form one series."""
    model = subject.frames[0].model
    return {
        "series_instance_uid": _uid_from(header.SeriesInstanceUID, model, modality, subject.origin),
        "series_number": FIRST_SERIES_NUMBER + (modality == "SR"),
        "series_description": subject.origin,
        "sop_instance_uid": generate_uid(prefix=None),
        "instance_number": max(header.get("InstanceNumber") or 1, 1),
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "0",
    }


def tracking_uid(subject: Subject, header: pydicom.Dataset, lesion: int) -> str:
    """The same in a lesion's segment and in its measurements, by which a viewer joins them."""
    places = (f"{each.number} {n.box}" for each in subject.frames for n in each.found)
    return _uid_from(header.SOPInstanceUID, str(lesion), *places)


def device_uid() -> str:
    return _uid_from(PRODUCT)


@contextmanager
def refusing_odd_tags() -> Iterator[None]:
    """highdicom checks the tags that it copies. Its messages would quote the patient's."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, KeyError):
        raise NoValidObject("its patient or study tags are not valid DICOM") from None


def algorithm_name(model: str) -> str:
    """A bundle's file may have any name, and the study's character set may lack its letters."""
    plain = "".join(char if " " <= char <= "~" and char != "\\" else "_" for char in model)
    return f"{PRODUCT} {plain[-54:]}"


def _uid_from(*parts: str) -> str:
    return f"2.25.{uuid5(NAMESPACE_OID, ' '.join([PRODUCT, *parts])).int}"


def _read(source: Source) -> pydicom.Dataset:
    if isinstance(source, pydicom.Dataset):
        header = pydicom.Dataset({e.tag: deepcopy(e) for e in source if e.keyword != "PixelData"})
        header.file_meta = pydicom.FileMetaDataset()
        return header
    if isinstance(source, OpenFile):
        return _read_file(source.file)
    if not isinstance(source, str | PathLike):
        raise NoValidObject("an array has no study to join")
    with Path(source).open("rb") as file:
        return _read_file(file)


def _read_file(file: BinaryIO) -> pydicom.Dataset:
    if not is_dicom(head_of(file)):
        raise NoValidObject("it is not DICOM, so it has no study to join")
    return pydicom.dcmread(file, force=True, stop_before_pixels=True)

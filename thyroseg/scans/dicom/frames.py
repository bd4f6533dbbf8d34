"""Reads the few tags that are needed, and turns away what is not an ultrasound picture."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom.datadict import DicomDictionary
from pydicom.uid import (
    UID,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    SecondaryCaptureImageStorage,
)

from thyroseg.scans.dicom.brightness import displayed
from thyroseg.scans.dicom.geometry import aspect_of, calibration_of, views_of
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan, refuse_if_too_large
from thyroseg.scans.identity import names_nobody, patient_hash

IMAGE_PIXEL_GROUP = range(0x0028_0002, 0x0028_1224)
KEYWORDS = (
    *("SOPClassUID", "Modality", "PatientID", "SequenceOfUltrasoundRegions"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "PixelData"),
)
TAGS = [
    *(pydicom.tag.Tag(tag) for tag in DicomDictionary if tag in IMAGE_PIXEL_GROUP),
    *map(pydicom.tag.Tag, KEYWORDS),
]
# A screenshot or a converted picture may not say what it shows.
UNSAID = ("", "OT", "SC")

# pydicom's warnings quote tag values.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")


def dicom_frames(file: BinaryIO, as_mask: bool) -> Iterator[Frame]:
    with _damage_as_one_error():
        _require_picture(_read(file, stop_before_pixels=True), as_mask)
        yield from _frames(_read(file, stop_before_pixels=False), as_mask)


def dataset_frames(given: pydicom.Dataset) -> Iterator[Frame]:
    with _damage_as_one_error():
        # Decoding corrects some tags, which must not show in the caller's data set.
        dataset = pydicom.Dataset({tag: copy(given[tag]) for tag in TAGS if tag in given})
        dataset.file_meta = deepcopy(getattr(given, "file_meta", pydicom.FileMetaDataset()))
        _settle_syntax(dataset, implicit=given.original_encoding[0])
        _require_picture(dataset, as_mask=False)
        if "PixelData" not in dataset:
            raise UnreadableScan("the data set has no pixels; read it without stop_before_pixels")
        yield from _frames(dataset, as_mask=False)


@contextmanager
def _damage_as_one_error() -> Iterator[None]:
    try:
        yield
    except UnreadableScan:
        raise
    except Exception:  # Many types, and their text may quote a tag.
        raise UnreadableScan("the DICOM file is cut off or damaged") from None


def _frames(dataset: pydicom.Dataset, as_mask: bool) -> Iterator[Frame]:
    count, number = int(dataset.get("NumberOfFrames") or 1), 0
    given, views = str(dataset.get("PatientID") or ""), views_of(dataset)
    patient = None if names_nobody(given) else patient_hash(given)
    for number, pixels in enumerate(displayed(dataset, count, as_mask), start=1):
        # One frame at a time, so a third axis is colour.
        colour = pixels if pixels.ndim == 3 else None
        yield Frame(
            pixels if colour is None else np.asarray(Image.fromarray(colour).convert("L")),
            calibration_of(dataset, number),
            number,
            max(count, number),
            colour,
            views,
            aspect_of(dataset, number),
            patient,
        )
    if number < count:
        raise UnreadableScan(f"the DICOM file is cut off after {number} of {count} frames")


def _read(file: BinaryIO, stop_before_pixels: bool) -> pydicom.Dataset:
    file.seek(0)
    dataset = pydicom.dcmread(
        file, force=True, specific_tags=TAGS, stop_before_pixels=stop_before_pixels
    )
    _settle_syntax(dataset, implicit=dataset.original_encoding[0])
    return dataset


def _settle_syntax(dataset: pydicom.Dataset, implicit: bool | None) -> None:
    if "TransferSyntaxUID" not in dataset.file_meta:
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax


def _require_picture(header: pydicom.Dataset, as_mask: bool) -> None:
    if not as_mask:
        _require_ultrasound(header)
    if "Rows" not in header:
        raise UnreadableScan("the DICOM file holds no picture, or is cut off before it")
    refuse_if_too_large(header.Columns, header.Rows)


def _require_ultrasound(header: pydicom.Dataset) -> None:
    kind = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
    is_standard = kind.type == "SOP Class"
    is_ultrasound = "Ultrasound" in kind.name or "US Volume" in kind.name
    if is_standard and not (is_ultrasound or kind.startswith(SecondaryCaptureImageStorage)):
        raise NotAScan(f"not an ultrasound picture, but DICOM {kind.name.removesuffix(' Storage')}")
    modality = str(header.get("Modality") or "").upper()
    if not is_ultrasound and modality not in ("US", *UNSAID):
        raise NotAScan("not an ultrasound picture, by its DICOM modality")
    if kind and not is_standard and "Modality" in header and "Rows" not in header:
        raise NotAScan("a maker's private DICOM object without a picture")

"""Reads the few tags that are needed, and turns away what is not an ultrasound picture."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom.datadict import DicomDictionary
from pydicom.uid import (
    UID,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    MPEGTransferSyntaxes,
    SecondaryCaptureImageStorage,
)

from thyroseg.scans.dicom.brightness import displayed
from thyroseg.scans.dicom.decoding import NOT_ITS_SIZE, decoded, frame_count
from thyroseg.scans.dicom.geometry import aspect_of, calibration_of, views_of
from thyroseg.scans.dicom.pixel_data import JoinedFragments, PixelData
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan, refuse_if_too_large, spread_over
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


def dicom_frames(file: BinaryIO, as_mask: bool, most: int | None) -> Iterator[Frame]:
    with _damage_as_one_error():
        file.seek(0)
        header = pydicom.dcmread(file, force=True, specific_tags=TAGS, stop_before_pixels=True)
        _settle_syntax(header, implicit=header.original_encoding[0])
        _require_picture(header, as_mask)
        yield from _frames(header, PixelData.after(header, file), as_mask, most)


def dataset_frames(given: pydicom.Dataset, most: int | None) -> Iterator[Frame]:
    with _damage_as_one_error():
        # Decoding corrects some tags, which must not show in the caller's data set.
        dataset = pydicom.Dataset({tag: copy(given[tag]) for tag in TAGS if tag in given})
        dataset.file_meta = deepcopy(getattr(given, "file_meta", pydicom.FileMetaDataset()))
        _settle_syntax(dataset, implicit=given.original_encoding[0])
        _require_picture(dataset, as_mask=False)
        if "PixelData" not in dataset:
            raise UnreadableScan("the data set has no pixels; read it without stop_before_pixels")
        yield from _frames(dataset, PixelData.in_memory(dataset), as_mask=False, most=most)


@contextmanager
def _damage_as_one_error() -> Iterator[None]:
    try:
        yield
    except UnreadableScan:
        raise
    except Exception:  # Many types, and their text may quote a tag.
        raise UnreadableScan("the DICOM file is cut off or damaged") from None


def _frames(
    dataset: pydicom.Dataset, pixels: PixelData, as_mask: bool, most: int | None
) -> Iterator[Frame]:
    given, views = str(dataset.get("PatientID") or ""), views_of(dataset)
    patient = None if names_nobody(given) else patient_hash(given)
    is_video = dataset.file_meta.TransferSyntaxUID in MPEGTransferSyntaxes
    for frame in _video(pixels, most) if is_video else _pictures(dataset, pixels, as_mask, most):
        if frame.grey.shape != (dataset.Rows, dataset.Columns):
            raise UnreadableScan(NOT_ITS_SIZE)
        yield replace(
            frame,
            calibration=calibration_of(dataset, frame.number),
            views=views,
            aspect=aspect_of(dataset, frame.number),
            patient=patient,
        )


def _video(pixels: PixelData, most: int | None) -> Iterator[Frame]:
    from thyroseg.scans.video import video_frames  # PyAV is slow to import.

    return video_frames(io.BufferedReader(JoinedFragments(pixels)), most)


def _pictures(
    dataset: pydicom.Dataset, pixels: PixelData, as_mask: bool, most: int | None
) -> Iterator[Frame]:
    count = frame_count(dataset, pixels)
    indices, done = spread_over(count, most), 0
    shown = displayed(dataset, partial(decoded, dataset, pixels, count, indices), as_mask)
    for done, picture in enumerate(shown, start=1):
        number = indices[done - 1] + 1 if len(indices) < count else done
        # One frame at a time, so a third axis is colour.
        colour = picture if picture.ndim == 3 else None
        grey = picture if colour is None else np.asarray(Image.fromarray(colour).convert("L"))
        yield Frame(grey, number=number, count=max(count, number), colour=colour)
    if done < len(indices):
        raise UnreadableScan(f"the DICOM file is cut off: it lacks some of its {count} frames")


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
    # Some converters give ultrasound video the class of a camera's.
    may_be_anything = kind.startswith(SecondaryCaptureImageStorage) or (
        kind.name.startswith("Video ") and header.get("Modality") == "US"
    )
    if is_standard and not (is_ultrasound or may_be_anything):
        raise NotAScan(f"not an ultrasound picture, but DICOM {kind.name.removesuffix(' Storage')}")
    modality = str(header.get("Modality") or "").upper()
    if not is_ultrasound and modality not in ("US", *UNSAID):
        raise NotAScan("not an ultrasound picture, by its DICOM modality")
    if kind and not is_standard and "Modality" in header and "Rows" not in header:
        raise NotAScan("a maker's private DICOM object without a picture")

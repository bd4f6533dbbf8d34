"""Reads the few tags that are needed, and turns away what is not an ultrasound picture."""

import io
import warnings
from collections.abc import Iterator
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

from thyroseg.scans.damage import naming_damage
from thyroseg.scans.dicom.brightness import apply_display
from thyroseg.scans.dicom.decoding import NOT_ITS_SIZE, PYDICOM_ERRORS, count_frames, decode_frames
from thyroseg.scans.dicom.geometry import read_aspect, read_calibration, read_views
from thyroseg.scans.dicom.pixel_data import DAMAGED, JoinedFragments, PixelData
from thyroseg.scans.frame import DamagedScan, Frame, NotAScan, UnreadableScan, refuse_if_too_large
from thyroseg.scans.identity import hash_patient, names_nobody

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
PHOTOMETRIC = "PhotometricInterpretation"

# pydicom's warnings quote tag values.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")


def read_dicom(file: BinaryIO, as_mask: bool, keep_damaged: bool) -> Iterator[Frame]:
    """Yields the frames of a DICOM file."""
    with naming_damage(DAMAGED, *PYDICOM_ERRORS):
        file.seek(0)
        header = pydicom.dcmread(file, force=True, specific_tags=TAGS, stop_before_pixels=True)
        _settle_syntax(header, implicit=header.original_encoding[0])
        _require_picture(header, as_mask)
        for frame in _frames(header, PixelData.after(header, file), as_mask):
            if frame.is_damaged and not keep_damaged:
                raise DamagedScan(f"frame {frame.number} is damaged")
            yield frame


def read_dataset(given: pydicom.Dataset) -> Iterator[Frame]:
    """Yields the frames of a data set that is in memory."""
    with naming_damage(DAMAGED, *PYDICOM_ERRORS):
        # Decoding corrects some tags, which must not show in the caller's data set.
        dataset = pydicom.Dataset({tag: copy(given[tag]) for tag in TAGS if tag in given})
        dataset.file_meta = deepcopy(getattr(given, "file_meta", pydicom.FileMetaDataset()))
        _settle_syntax(dataset, implicit=given.original_encoding[0])
        _require_picture(dataset, as_mask=False)
        if "PixelData" not in dataset:
            raise UnreadableScan("the data set has no pixels; read it without stop_before_pixels")
        yield from _frames(dataset, PixelData.in_memory(dataset), as_mask=False)


def _frames(dataset: pydicom.Dataset, pixels: PixelData, as_mask: bool) -> Iterator[Frame]:
    given, views = str(dataset.get("PatientID") or ""), read_views(dataset)
    patient = None if names_nobody(given) else hash_patient(given)
    is_video = dataset.file_meta.TransferSyntaxUID in MPEGTransferSyntaxes
    for frame in _video(pixels) if is_video else _pictures(dataset, pixels, as_mask):
        if frame.grey.shape != (dataset.Rows, dataset.Columns):
            raise DamagedScan(NOT_ITS_SIZE)
        aspect = read_aspect(dataset, frame.number)
        # In video, DICOM leaves a pixel's shape to the stream, unless a tag says otherwise.
        yield replace(
            frame if aspect == 1 else replace(frame, aspect=aspect, is_video=False),
            calibration=read_calibration(dataset, frame.number),
            views=views,
            patient=patient,
        )


def _video(pixels: PixelData) -> Iterator[Frame]:
    from thyroseg.scans.video import read_video  # PyAV is slow to import.

    return read_video(io.BufferedReader(JoinedFragments(pixels)))


def _pictures(dataset: pydicom.Dataset, pixels: PixelData, as_mask: bool) -> Iterator[Frame]:
    count, number, damaged = count_frames(dataset, pixels), 0, set[int]()
    shown = apply_display(dataset, partial(decode_frames, dataset, pixels, count, damaged), as_mask)
    for number, picture in enumerate(shown, start=1):
        # One frame at a time, so a third axis is colour.
        colour = picture if picture.ndim == 3 else None
        grey = picture if colour is None else np.asarray(Image.fromarray(colour).convert("L"))
        frame = Frame(grey, number=number, count=max(count, number), colour=colour)
        if number in damaged:
            frame = replace(frame, grey=np.zeros_like(grey), colour=None, is_damaged=True)
        yield frame
    if number < count:
        raise DamagedScan(f"the DICOM file is cut off: it lacks some of its {count} frames")
    if len(damaged) == number:
        raise DamagedScan(DAMAGED)


def _settle_syntax(dataset: pydicom.Dataset, implicit: bool | None) -> None:
    if "TransferSyntaxUID" not in dataset.file_meta:
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax


def _require_picture(header: pydicom.Dataset, as_mask: bool) -> None:
    if not as_mask:
        _require_ultrasound(header)
    if "Rows" not in header:
        raise UnreadableScan("the DICOM file holds no picture, or is cut off before it")
    numbers = [header.get(key) for key in ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated")]
    if not all(isinstance(each, int) for each in numbers) or not header.get(PHOTOMETRIC):
        raise DamagedScan(DAMAGED)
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

"""Reads the few tags that are needed, and turns away what is not an ultrasound picture."""

import warnings
from collections.abc import Iterator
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
    *(tag for tag in DicomDictionary if tag in IMAGE_PIXEL_GROUP),
    *map(pydicom.tag.Tag, KEYWORDS),
]
# A screenshot or a converted picture may not say what it shows.
UNSAID = ("", "OT", "SC")

# pydicom's warnings quote tag values.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")


def dicom_frames(file: BinaryIO, as_mask: bool) -> Iterator[Frame]:
    try:
        header = _read(file, stop_before_pixels=True)
        if not as_mask:
            _require_ultrasound(header)
        if "Rows" not in header:
            raise UnreadableScan("the DICOM file holds no picture, or is cut off before it")
        refuse_if_too_large(header.Columns, header.Rows)
        dataset = _read(file, stop_before_pixels=False)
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
    except UnreadableScan:
        raise
    except Exception:  # Many types, and their text may quote a tag.
        raise UnreadableScan("the DICOM file is cut off or damaged") from None


def _read(file: BinaryIO, stop_before_pixels: bool) -> pydicom.FileDataset:
    file.seek(0)
    dataset = pydicom.dcmread(
        file, force=True, specific_tags=TAGS, stop_before_pixels=stop_before_pixels
    )
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _require_ultrasound(header: pydicom.FileDataset) -> None:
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

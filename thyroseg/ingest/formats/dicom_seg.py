"""DICOM Segmentations. Each plane names the picture that it belongs to, so no file name matters."""

import zlib
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_file_meta_info

from thyroseg.ingest.formats.region import Label, Marks, Region, require_size
from thyroseg.scans.dicom.geometry import find_holder
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.voxels.grid import refuse_if_too_many

CLASSES = (uid.SegmentationStorage, "1.2.840.10008.5.1.4.1.1.66.7")  # The second is a label map.
PREAMBLE_AND_GROUP_LENGTH = 144


def is_segmentation(path: Path) -> bool:
    """Tells a SEG from any other DICOM file."""
    return read_file_meta_info(path).get("MediaStorageSOPClassUID") in CLASSES


def read_instance_uid(path: Path) -> str:
    """Reads the UID by which a SEG refers to this file."""
    tags = pydicom.dcmread(
        path, force=True, specific_tags=["SOPInstanceUID"], stop_before_pixels=True
    )
    return str(tags.get("SOPInstanceUID", ""))


def list_labelled_instances(path: Path) -> set[str]:
    """Gives the UIDs of the pictures that a SEG refers to."""
    return {instance for instance, _ in _list_sources(_read(path, stop_before_pixels=True))}


class Segmentation:
    def __init__(self, path: Path, scan: Path) -> None:
        self.dataset, own = _read(path, stop_before_pixels=False), read_instance_uid(scan)
        self.planes: dict[int | None, list[int]] = defaultdict(list)
        for index, (instance, number) in enumerate(_list_sources(self.dataset)):
            if instance == own:
                self.planes[number].append(index)
        self.labels = {
            each.SegmentNumber: Label(
                str(each.get("SegmentLabel") or "") or None, each.SegmentNumber
            )
            for each in self.dataset.SegmentSequence
        }

    def read(self, frame: Frame) -> Marks | None:
        """Gives the regions in the planes that name that frame."""
        if None in self.planes and frame.count > 1:
            raise UnreadableScan("it does not say which frames of the loop its planes are for")
        require_size(frame, self.dataset.Rows, self.dataset.Columns)
        indices = [*self.planes.get(None, ()), *self.planes.get(frame.number, ())]
        # Writers leave out empty planes, so a loop's other frames may never have been looked at.
        if not indices:
            return None
        regions = [region for index in indices for region in self._split_plane(index)]
        return Marks(regions, not regions and self._is_empty_throughout)

    @cached_property
    def _is_empty_throughout(self) -> bool:
        return not any(self._split_plane(index) for own in self.planes.values() for index in own)

    def _split_plane(self, index: int) -> list[Region]:
        dataset, plane = self.dataset, _read_plane(self.dataset, index)
        if dataset.SegmentationType == "LABELMAP":
            values = np.unique(plane[plane > 0]).tolist()
            return [Region(self.labels[value], partial(np.equal, plane, value)) for value in values]
        number = find_holder(dataset, "SegmentIdentificationSequence", index + 1)
        mask = plane > dataset.get("MaximumFractionalValue", 1) / 2
        label = self.labels[number.ReferencedSegmentNumber]
        return [Region(label, lambda: mask)] if mask.any() else []


def _read_plane(dataset: Dataset, index: int) -> np.ndarray:
    if dataset.BitsAllocated > 1 or dataset.file_meta.TransferSyntaxUID.is_compressed:
        return pydicom.pixels.pixel_array(dataset, index=index)
    # pydicom 3.0 fails on a plane that starts and ends within a byte.
    pixels = dataset.Rows * dataset.Columns
    start, skipped = divmod(index * pixels, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8)[start : start + pixels // 8 + 2]
    bits = np.unpackbits(packed, bitorder="little")[skipped : skipped + pixels]
    return bits.reshape(dataset.Rows, dataset.Columns)


def _list_sources(dataset: Dataset) -> list[tuple[str, int | None]]:
    """Gives for each plane its picture's SOPInstanceUID, and its frame there if it names one."""
    listed = [
        instance
        for series in dataset.get("ReferencedSeriesSequence") or ()
        for instance in series.ReferencedInstanceSequence
    ]
    sources = []
    for number in range(1, len(dataset.PerFrameFunctionalGroupsSequence) + 1):
        derivation = find_holder(dataset, "DerivationImageSequence", number)
        named = derivation.get("SourceImageSequence") or listed
        if len(named) != 1 or named[0].get("SpatialLocationsPreserved", "YES") != "YES":
            raise UnreadableScan("its planes do not lie on single pictures, pixel for pixel")
        frame = named[0].get("ReferencedFrameNumber")
        sources.append((str(named[0].ReferencedSOPInstanceUID), int(frame) if frame else None))
    return sources


def _read(path: Path, stop_before_pixels: bool) -> Dataset:
    meta = read_file_meta_info(path)
    refuse_if_too_many([path.stat().st_size])
    if meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian:
        _refuse_if_it_inflates_too_far(path, meta)
    return pydicom.dcmread(path, stop_before_pixels=stop_before_pixels)


def _refuse_if_it_inflates_too_far(path: Path, meta: Dataset) -> None:
    """Measures a packed file first, since pydicom inflates it whole before it reads a tag."""
    inflater, length = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with path.open("rb") as file:
        file.seek(PREAMBLE_AND_GROUP_LENGTH + meta.FileMetaInformationGroupLength)
        while chunk := file.read(4096):
            length += len(inflater.decompress(chunk))
            refuse_if_too_many([length])

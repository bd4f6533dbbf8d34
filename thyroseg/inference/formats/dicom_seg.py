"""A DICOM Segmentation: a segment for each lesion, and a plane for each frame that shows it."""

import io
from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import NamedTuple

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.valuerep import format_number_as_ds

from thyroseg.common.version import __version__
from thyroseg.inference.formats.dicom_source import (
    algorithm_name,
    header_of,
    identity,
    is_loop,
    refusing_odd_tags,
    tracking_uid,
)
from thyroseg.inference.formats.subject import NoValidObject, Output, Subject
from thyroseg.inference.outlines import FrameOutlines

MOST_BITS = 8 * (2**32 - 2)
# highdicom would take these for a volume's, and an ultrasound frame has no place in the patient.
SPATIAL = (
    *("FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
)


class Plane(NamedTuple):
    segment: int
    frame: FrameOutlines

    @property
    def mask(self) -> np.ndarray:
        return self.frame.painted(n for n in self.frame.found if n.lesion == self.segment)


def outputs(subject: Subject) -> Iterator[Output]:
    header, frames = header_of(subject), subject.measured_frames
    by_number = {frame.number: frame for frame in frames}
    planes = [
        Plane(lesion.number, by_number[number])
        for lesion in subject.lesions
        for number in lesion.frames
    ] or [Plane(1, frames[0])]
    if len(planes) * header.Rows * header.Columns > MOST_BITS:
        raise NoValidObject("its masks are over DICOM's limit of 4 GB")
    with refusing_odd_tags():
        segmentation = _of_one_frame(subject, header, planes[-1].segment)
    _set_planes(segmentation, planes, is_loop(header))
    segmentation.PatientOrientation = header.get("PatientOrientation")
    shared = _item()
    if spacing := subject.spacing:
        steps = [format_number_as_ds(step) for step in (spacing.y, spacing.x)]
        # The beam's thickness is unknown, and readers refuse a spacing without one.
        shared.PixelMeasuresSequence = [_item(PixelSpacing=steps, SliceThickness=1)]
    segmentation.SharedFunctionalGroupsSequence = [shared]
    yield Output(f"dicom-seg/{subject.stem}.dcm", segmentation.save_as)


def _of_one_frame(subject: Subject, header: Dataset, segments: int) -> Dataset:
    """highdicom refuses a loop whose frames have no position, so the planes are added after."""
    still = Dataset({each.tag: each for each in header if each.keyword not in SPATIAL})
    still.file_meta = header.file_meta
    still.add_new("NumberOfFrames", "IS", 1)
    # It needs some spacing here, which is replaced after too.
    still.SharedFunctionalGroupsSequence = [
        _item(PixelMeasuresSequence=[_item(PixelSpacing=[1, 1])])
    ]
    return highdicom.seg.Segmentation(
        source_images=[still],
        pixel_array=np.zeros((header.Rows, header.Columns), np.uint8),
        segmentation_type="BINARY",
        segment_descriptions=[_described(subject, header, n) for n in range(1, segments + 1)],
        content_label="THYROSEG",
        content_description=subject.origin,
        omit_empty_frames=False,
        **identity(subject, header, "SEG"),
    )


def _described(subject: Subject, header: Dataset, number: int) -> highdicom.seg.SegmentDescription:
    own = [n for frame in subject.frames for n in frame.found if n.lesion == number]
    label = f"nodule {number}" if own else "no nodule found"
    return highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Nodule,
        algorithm_type="SEMIAUTOMATIC" if any(n.corrected for n in own) else "AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            algorithm_name((own or subject.frames)[0].model),
            codes.DCM.ArtificialIntelligence,
            __version__,
        ),
        tracking_uid=tracking_uid(subject, header, number),
        tracking_id=label,
        anatomic_regions=[codes.SCT.Thyroid],
    )


def _set_planes(segmentation: Dataset, planes: list[Plane], names_frames: bool) -> None:
    (derivation,) = segmentation.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    if names_frames:
        (by_segment,) = segmentation.DimensionIndexSequence
        by_frame = _item(
            DimensionOrganizationUID=by_segment.DimensionOrganizationUID,
            DimensionIndexPointer="TemporalPositionIndex",
            FunctionalGroupPointer="FrameContentSequence",
            DimensionDescriptionLabel="Time",
        )
        segmentation.DimensionIndexSequence.append(by_frame)
    places = {n: at for at, n in enumerate(sorted({p.frame.number for p in planes}), start=1)}

    def groups_of(plane: Plane) -> Dataset:
        number, source = plane.frame.number, _item_like(derivation.SourceImageSequence[0])
        source.pop("ReferencedFrameNumber", None)
        content = _item(DimensionIndexValues=plane.segment)
        if names_frames:
            source.ReferencedFrameNumber, content.TemporalPositionIndex = number, places[number]
            content.DimensionIndexValues = [plane.segment, places[number]]
        return _item(
            DerivationImageSequence=[
                _item(
                    SourceImageSequence=[source],
                    DerivationCodeSequence=derivation.DerivationCodeSequence,
                )
            ],
            FrameContentSequence=[content],
            SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=plane.segment)],
        )

    segmentation.PerFrameFunctionalGroupsSequence = list(map(groups_of, planes))
    segmentation.NumberOfFrames = len(planes)
    segmentation.add_new("PixelData", "OB", _packed(plane.mask for plane in planes))


def _packed(masks: Iterator[np.ndarray]) -> io.BytesIO:
    """The planes' bits run on without padding, so eight planes at a time make whole bytes."""
    packed = io.BytesIO()  # pydicom writes a stream out without copying it.
    while eight := list(islice(masks, 8)):
        packed.write(np.packbits(eight, bitorder="little").data)
    packed.write(bytes(packed.tell() % 2))
    packed.seek(0)
    return packed


def _item(**elements: object) -> Dataset:
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item


def _item_like(other: Dataset) -> Dataset:
    return Dataset({element.tag: copy(element) for element in other})

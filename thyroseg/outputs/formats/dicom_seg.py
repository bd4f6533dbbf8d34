"""A DICOM Segmentation: a segment for each lesion, and a plane for each frame that shows it."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import islice
from typing import NamedTuple

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.valuerep import format_number_as_ds

from thyroseg.common.version import __version__
from thyroseg.inference.nodule import OUTLINE_RGB
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.formats.dicom_source import DicomSource, name_algorithm
from thyroseg.outputs.formats.subject import NoValidObject, Output, Subject

MOST_BITS = 8 * (2**32 - 2)
# highdicom would take these for a volume's, and an ultrasound frame has no place in the patient.
SPATIAL = ("FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient")
# How viewers lay a picture that does not say: along the rows, and then down the columns.
USUAL_ORIENTATION = (1, 0, 0, 0, 1, 0)
# Readers refuse a segmentation without a pixel's size and a step between its planes.
PLACEHOLDER_MM = 1.0


class Plane(NamedTuple):
    segment: int
    frame: FrameOutlines

    @property
    def mask(self) -> np.ndarray:
        return self.frame.painted(n for n in self.frame.found if n.lesion == self.segment)


def list_files(subject: Subject) -> Iterator[Output]:
    """Yields the source's DICOM Segmentation."""
    source, frames = DicomSource(subject), subject.measured_frames
    header = source.header
    by_number = {frame.number: frame for frame in frames}
    planes = [
        Plane(lesion.number, by_number[number])
        for lesion in subject.lesions
        for number in lesion.frames
    ] or [Plane(1, frames[0])]
    depth = _choose_depth(len(planes), header.Rows * header.Columns)
    if len(planes) * header.Rows * header.Columns * depth > MOST_BITS:
        raise NoValidObject("its masks are over DICOM's limit of 4 GB")
    segmentation = _start_segmentation(source, planes[-1].segment, depth)
    source.finish(segmentation)  # Before the planes, which would each be searched.
    _set_planes(segmentation, planes, source.is_loop)
    _set_geometry(segmentation, planes, source)
    segmentation.add_new("PixelData", "OB", _pack_planes((plane.mask for plane in planes), depth))
    yield Output(f"dicom-seg/{subject.stem}.dcm", segmentation.save_as)


def _choose_depth(planes: int, pixels: int) -> int:
    """Gives 1 bit a pixel, or 8 for the few sizes at which Cornerstone misreads packed bits.

    It guesses the packing from the length, so it fails on a byte of padding, and shifts planes that
    would be as long if each began on a new byte.
    """
    length = math.ceil(planes * pixels / 8)
    is_ambiguous = planes > 1 and pixels % 8 and length == planes * math.ceil(pixels / 8)
    return 8 if length % 2 or is_ambiguous else 1


def _start_segmentation(source: DicomSource, segments: int, depth: int) -> Dataset:
    """Builds it for one frame, as highdicom refuses a loop whose frames have no position."""
    header = source.header
    still = Dataset({each.tag: each for each in header if each.keyword not in SPATIAL})
    still.file_meta = header.file_meta
    still.add_new("NumberOfFrames", "IS", 1)
    # It needs some spacing here, which is replaced after too.
    still.SharedFunctionalGroupsSequence = [
        _make_item(PixelMeasuresSequence=[_make_item(PixelSpacing=[1, 1])])
    ]
    return highdicom.seg.Segmentation(
        source_images=[still],
        pixel_array=np.zeros((header.Rows, header.Columns), np.uint8),
        segmentation_type="BINARY" if depth == 1 else "FRACTIONAL",
        fractional_type="OCCUPANCY",
        max_fractional_value=1,
        segment_descriptions=[_describe_segment(source, n) for n in range(1, segments + 1)],
        content_label="THYROSEG",
        content_creator_name="",
        content_description=source.subject.origin,
        omit_empty_frames=False,
        **source.identify("SEG"),
    )


def _describe_segment(source: DicomSource, number: int) -> highdicom.seg.SegmentDescription:
    frames = source.subject.frames
    own = [n for frame in frames for n in frame.found if n.lesion == number]
    tracking_uid, tracking_id = source.track(number if own else None)
    return highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=f"nodule {number}" if own else tracking_id,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Nodule,
        algorithm_type="SEMIAUTOMATIC" if any(n.corrected for n in own) else "AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name_algorithm((own or frames)[0].model),
            codes.DCM.ArtificialIntelligence,
            __version__,
        ),
        tracking_uid=tracking_uid,
        tracking_id=tracking_id,
        anatomic_regions=[codes.SCT.Thyroid],
        display_color=highdicom.color.CIELabColor.from_rgb(*OUTLINE_RGB),
    )


def _set_planes(segmentation: Dataset, planes: list[Plane], names_frames: bool) -> None:
    (derivation,) = segmentation.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    places = {n: at for at, n in enumerate(sorted({p.frame.number for p in planes}), start=1)}

    def groups_of(plane: Plane) -> Dataset:
        number, source = plane.frame.number, _copy_item(derivation.SourceImageSequence[0])
        source.pop("ReferencedFrameNumber", None)
        if names_frames:
            source.ReferencedFrameNumber = number
        return _make_item(
            DerivationImageSequence=[
                _make_item(
                    SourceImageSequence=[source],
                    DerivationCodeSequence=derivation.DerivationCodeSequence,
                )
            ],
            FrameContentSequence=[_make_item(DimensionIndexValues=[plane.segment, places[number]])],
            SegmentIdentificationSequence=[_make_item(ReferencedSegmentNumber=plane.segment)],
        )

    segmentation.PerFrameFunctionalGroupsSequence = list(map(groups_of, planes))
    segmentation.NumberOfFrames = len(planes)


def _set_geometry(segmentation: Dataset, planes: list[Plane], source: DicomSource) -> None:
    """Stacks a loop's frames as slices, since OHIF and 3D Slicer need a geometry."""
    header, spacing = source.header, source.subject.spacing
    orientation = _read_numbers(header, "ImageOrientationPatient", USUAL_ORIENTATION)
    corner = _read_numbers(header, "ImagePositionPatient", (0, 0, 0))
    step = PLACEHOLDER_MM * np.cross(orientation[:3], orientation[3:])
    measures = _make_item(
        PixelSpacing=_format_decimals(spacing[::-1] if spacing else [PLACEHOLDER_MM] * 2),
        SliceThickness=PLACEHOLDER_MM,
        SpacingBetweenSlices=PLACEHOLDER_MM,
    )
    segmentation.SharedFunctionalGroupsSequence = [
        _make_item(
            PixelMeasuresSequence=[measures],
            PlaneOrientationSequence=[
                _make_item(ImageOrientationPatient=_format_decimals(orientation))
            ],
        )
    ]
    for plane, groups in zip(planes, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        position = _format_decimals(corner + (plane.frame.number - 1) * step)
        groups.PlanePositionSequence = [_make_item(ImagePositionPatient=position)]
    # A made-up place must not pass for one in the source's own space.
    is_placed = all(header.get(keyword) for keyword in SPATIAL)
    own_space = source.derive_uid("space")
    segmentation.FrameOfReferenceUID = header.FrameOfReferenceUID if is_placed else own_space
    segmentation.PositionReferenceIndicator = None
    segmentation.pop("PatientOrientation", None)
    order = source.derive_uid("order")
    segmentation.DimensionOrganizationSequence = [_make_item(DimensionOrganizationUID=order)]
    segmentation.DimensionIndexSequence = [
        _make_item(
            DimensionOrganizationUID=order, DimensionIndexPointer=key, FunctionalGroupPointer=at
        )
        for key, at in (
            ("ReferencedSegmentNumber", "SegmentIdentificationSequence"),
            ("ImagePositionPatient", "PlanePositionSequence"),
        )
    ]


def _read_numbers(header: Dataset, keyword: str, default: Sequence[float]) -> np.ndarray:
    is_whole = keyword in header and len(default) == header[keyword].VM
    return np.array(header[keyword].value if is_whole else default, float)


def _format_decimals(numbers: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(number)) for number in numbers]


def _pack_planes(masks: Iterator[np.ndarray], depth: int) -> io.BytesIO:
    """Packs eight planes at a time, which make whole bytes, since their bits run on unpadded."""
    packed = io.BytesIO()  # pydicom writes a stream out without copying it.
    while eight := list(islice(masks, 8)):
        planes = np.packbits(eight, bitorder="little") if depth == 1 else np.array(eight)
        packed.write(planes.data)
    packed.write(bytes(packed.tell() % 2))
    packed.seek(0)
    return packed


def _make_item(**elements: object) -> Dataset:
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item


def _copy_item(other: Dataset) -> Dataset:
    return Dataset({element.tag: copy(element) for element in other})

"""A DICOM measurement report (TID 1500): each lesion's outline and size in its largest frame."""

from collections.abc import Iterator

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from thyroseg.common.version import __version__
from thyroseg.inference.formats.dicom_source import (
    algorithm_name,
    device_uid,
    header_of,
    identity,
    is_loop,
    refusing_odd_tags,
    tracking_uid,
)
from thyroseg.inference.formats.subject import Output, Subject
from thyroseg.inference.lesions import Lesion
from thyroseg.inference.rows import Row

LENGTHS = {
    "max_diameter": codes.SCT.LongAxis,
    "height": codes.DCM.Height,
    "width": codes.SCT.Width,
}
MILLIMETRES = Code("mm", "UCUM", "millimeter"), Code("mm2", "UCUM", "square millimeter")
PIXELS = Code("{pixels}", "UCUM", "pixels")


def outputs(subject: Subject) -> Iterator[Output]:
    header, first = header_of(subject), subject.measured_frames[0]
    device = sr.DeviceObserverIdentifyingAttributes(device_uid(), name=subject.origin)
    observer = sr.ObserverContext(codes.DCM.Device, device)
    groups = [_measured(subject, header, lesion) for lesion in subject.lesions]
    report = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=codes.SCT.DiagnosticUltrasonography,
        imaging_measurements=groups or [_without_findings(subject, header, first.number)],
    )
    # Given the report itself, highdicom would copy it and search it thrice, for half of the time.
    title = sr.ContainerContentItem(report[0].name, template_id="1500")
    title.ContentSequence = sr.ContentSequence()
    with refusing_odd_tags():
        document = sr.ComprehensiveSR([header], title, **identity(subject, header, "SR"))
    document.update(report[0])
    yield Output(f"dicom-sr/{subject.stem}.dcm", document.save_as)


def _measured(
    subject: Subject, header: Dataset, lesion: Lesion
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    row = lesion.largest
    frame = next(each for each in subject.frames if each.number == row.frame)
    outline = frame.outlines[frame.nodules.index(row)]
    source = sr.SourceImageForRegion(*_reference(header, row.frame))
    return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(
            tracking_uid(subject, header, lesion.number), f"nodule {lesion.number}"
        ),
        # DICOM counts from the first pixel's corner, and closes an outline with its first point.
        referenced_region=sr.ImageRegion(
            "POLYLINE", np.vstack([outline, outline[0]]) + 0.5, source
        ),
        finding_type=codes.SCT.Nodule,
        finding_sites=[sr.FindingSite(codes.SCT.Thyroid)],
        algorithm_id=sr.AlgorithmIdentification(algorithm_name(row.model), __version__),
        measurements=_measurements(row),
    )


def _measurements(row: Row) -> list[sr.Measurement]:
    is_calibrated = row.area_mm2 is not None
    length_unit, area_unit = MILLIMETRES if is_calibrated else (PIXELS, PIXELS)
    lengths = [
        sr.Measurement(name, getattr(row, f"{key}_{'mm' if is_calibrated else 'px'}"), length_unit)
        for key, name in LENGTHS.items()
    ]
    area = getattr(row, "area_mm2" if is_calibrated else "area_px")
    return [*lengths, sr.Measurement(codes.SCT.Area, area, area_unit)]


def _without_findings(
    subject: Subject, header: Dataset, frame: int
) -> sr.MeasurementsAndQualitativeEvaluations:
    """The template needs a group, and this one claims no more than that the model found none."""
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(tracking_uid(subject, header, 1), "no nodule found"),
        algorithm_id=sr.AlgorithmIdentification(
            algorithm_name(subject.frames[0].model), __version__
        ),
        source_images=[sr.SourceImageForMeasurementGroup(*_reference(header, frame))],
    )


def _reference(header: Dataset, frame: int) -> tuple[str, str, list[int] | None]:
    frames = [frame] if is_loop(header) else None
    return header.SOPClassUID, header.SOPInstanceUID, frames

"""A DICOM measurement report (TID 1500): each lesion's outline and size in its measured frame."""

from collections.abc import Iterator

import numpy as np
from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from thyroseg.common.version import __version__
from thyroseg.inference.formats.dicom_source import (
    PRODUCT,
    STAND_IN,
    DicomSource,
    algorithm_name,
    make_uid,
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
    source, first = DicomSource(subject), subject.measured_frames[0]
    device = sr.DeviceObserverIdentifyingAttributes(make_uid(PRODUCT), name=subject.origin)
    observer = sr.ObserverContext(codes.DCM.Device, device)
    groups = [_measured(source, lesion) for lesion in subject.lesions]
    report = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=codes.SCT.DiagnosticUltrasonography,
        imaging_measurements=groups or [_without_findings(source, first.number)],
    )
    # Given the report itself, highdicom would copy it and search it thrice, for half of the time.
    title = sr.ContainerContentItem(report[0].name, template_id="1500")
    title.ContentSequence = sr.ContentSequence()
    document = sr.ComprehensiveSR([source.header], title, **source.identify("SR"))
    document.update(report[0])
    source.finish(document)
    yield Output(f"dicom-sr/{subject.stem}.dcm", document.save_as)


def _measured(
    source: DicomSource, lesion: Lesion
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    row = lesion.measured
    frame = next(each for each in source.subject.frames if each.number == row.frame)
    outline = frame.outlines[frame.nodules.index(row)]
    # DICOM counts from the first pixel's corner, and closes an outline with its first point.
    points = np.vstack([outline, outline[0]]) + 0.5
    picture = sr.SourceImageForRegion(*_reference(source, row.frame))
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(*source.track(lesion.number)),
        referenced_region=sr.ImageRegion("POLYLINE", points, picture),
        finding_type=codes.SCT.Nodule,
        finding_sites=[sr.FindingSite(codes.SCT.Thyroid)],
        algorithm_id=sr.AlgorithmIdentification(algorithm_name(row.model), __version__),
        measurements=_measurements(row),
    )
    # Cornerstone looks for the outline under the first measurement, and not beside them.
    first = next(item for item in group[0].ContentSequence if item.ValueType == "NUM")
    first.ContentSequence = [sr.CoordinatesForMeasurement("POLYLINE", points, picture)]
    return group


def _measurements(row: Row) -> list[sr.Measurement]:
    is_calibrated = row.area_mm2 is not None
    length_unit, area_unit = MILLIMETRES if is_calibrated else (PIXELS, PIXELS)
    lengths = [
        sr.Measurement(name, getattr(row, f"{key}_{'mm' if is_calibrated else 'px'}"), length_unit)
        for key, name in LENGTHS.items()
    ]
    area = getattr(row, "area_mm2" if is_calibrated else "area_px")
    return [*lengths, sr.Measurement(codes.SCT.Area, area, area_unit)]


def _without_findings(source: DicomSource, frame: int) -> sr.MeasurementsAndQualitativeEvaluations:
    """The template needs a group, and this one claims no more than that the model found none."""
    model = algorithm_name(source.subject.frames[0].model)
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(*source.track(None)),
        algorithm_id=sr.AlgorithmIdentification(model, __version__),
        source_images=[sr.SourceImageForMeasurementGroup(*_reference(source, frame))],
    )


def _reference(source: DicomSource, frame: int) -> tuple[str, str, list[int] | None]:
    return STAND_IN, source.header.SOPInstanceUID, [frame] if source.is_loop else None

"""A DICOM measurement report (TID 1500): each lesion's outline and size where measured or drawn."""

from collections.abc import Iterator

import numpy as np
from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from thyroseg.common.version import __version__
from thyroseg.inference.rows import Row
from thyroseg.outputs.formats.dicom_source import (
    PRODUCT,
    STAND_IN,
    DicomSource,
    make_uid,
    name_algorithm,
)
from thyroseg.outputs.formats.subject import Output, Subject

LENGTHS = {
    "max_diameter": codes.SCT.LongAxis,
    "height": codes.DCM.Height,
    "width": codes.SCT.Width,
}
MILLIMETRES = Code("mm", "UCUM", "millimeter"), Code("mm2", "UCUM", "square millimeter")
PIXELS = Code("{pixels}", "UCUM", "pixels")


def list_files(subject: Subject) -> Iterator[Output]:
    """Yields the source's DICOM report of measurements."""
    source, first = DicomSource(subject), subject.measured_frames[0]
    device = sr.DeviceObserverIdentifyingAttributes(make_uid(PRODUCT), name=subject.origin)
    observer = sr.ObserverContext(codes.DCM.Device, device)
    measured = [lesion.measured for lesion in subject.lesions]
    by_hand = [
        row
        for frame in subject.frames
        for nodule, row in zip(frame.found, frame.nodules, strict=True)
        if nodule.is_by_hand and row not in measured
    ]
    # Each lesion's measured outline comes first.
    groups = [_report_outline(source, row) for row in (*measured, *by_hand)]
    report = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=codes.SCT.DiagnosticUltrasonography,
        imaging_measurements=groups or [_report_no_findings(source, first.number)],
    )
    # Given the report itself, highdicom would copy it and search it thrice, for half of the time.
    title = sr.ContainerContentItem(report[0].name, template_id="1500")
    title.ContentSequence = sr.ContentSequence()
    document = sr.ComprehensiveSR([source.header], title, **source.identify("SR"))
    document.update(report[0])
    source.finish(document)
    yield Output(f"dicom-sr/{subject.stem}.dcm", document.save_as)


def _report_outline(
    source: DicomSource, row: Row
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    frame = next(each for each in source.subject.frames if each.number == row.frame)
    outline = frame.outlines[frame.nodules.index(row)]
    # DICOM counts from the first pixel's corner, and closes an outline with its first point.
    points = np.vstack([outline, outline[0]]) + 0.5
    picture = sr.SourceImageForRegion(*_refer_to_frame(source, row.frame))
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(*source.track(row.lesion)),
        referenced_region=sr.ImageRegion("POLYLINE", points, picture),
        finding_type=codes.SCT.Nodule,
        finding_sites=[sr.FindingSite(codes.SCT.Thyroid)],
        algorithm_id=sr.AlgorithmIdentification(name_algorithm(row.model), __version__),
        measurements=_list_measurements(row),
    )
    # Cornerstone looks for the outline under the first measurement, and not beside them.
    first = next(item for item in group[0].ContentSequence if item.ValueType == "NUM")
    first.ContentSequence = [sr.CoordinatesForMeasurement("POLYLINE", points, picture)]
    return group


def _list_measurements(row: Row) -> list[sr.Measurement]:
    is_calibrated = row.area_mm2 is not None
    length_unit, area_unit = MILLIMETRES if is_calibrated else (PIXELS, PIXELS)
    lengths = [
        sr.Measurement(name, getattr(row, f"{key}_{'mm' if is_calibrated else 'px'}"), length_unit)
        for key, name in LENGTHS.items()
    ]
    area = getattr(row, "area_mm2" if is_calibrated else "area_px")
    return [*lengths, sr.Measurement(codes.SCT.Area, area, area_unit)]


def _report_no_findings(
    source: DicomSource, frame: int
) -> sr.MeasurementsAndQualitativeEvaluations:
    """Makes the group that the template needs, which says only that the model found none."""
    model = name_algorithm(source.subject.frames[0].model)
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(*source.track(None)),
        algorithm_id=sr.AlgorithmIdentification(model, __version__),
        source_images=[sr.SourceImageForMeasurementGroup(*_refer_to_frame(source, frame))],
    )


def _refer_to_frame(source: DicomSource, frame: int) -> tuple[str, str, list[int] | None]:
    return STAND_IN, source.header.SOPInstanceUID, [frame] if source.is_loop else None

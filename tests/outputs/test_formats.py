"""Each format, read back by other code than wrote it."""

import csv
import io
import json
import shutil
import socket
import subprocess
from contextlib import redirect_stdout

import cv2
import highdicom
import httpx
import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pycocotools.coco import COCO

import thyroseg
from tests import builders
from tests.builders import (
    DARK_IS_NODULE,
    PATIENT,
    audited,
    dicom_bytes,
    drifting,
    encoded,
    region,
)
from tests.synthetic.colour_scans import OVERLAYS
from tests.synthetic.label_files import dicom_of
from tests.workspace import Workspace
from thyroseg.outputs.formats import FORMATS

# Odd sides, so that a plane's bits do not fill whole bytes.
SHAPE = (201, 243)
# The second lesion comes later, and the fifth frame has none.
PLACES = [[(60 + n, 60), *([(170, 140 - n)] if n > 1 else [])] * (n != 4) for n in range(11)]
TAGS = {
    "PatientName": PATIENT,
    "PatientID": "Ünique 7",
    "SpecificCharacterSet": "ISO_IR 192",
    "SequenceOfUltrasoundRegions": [region((0, 0, 242, 200), (0.01, 0.016))],
}
SOURCES = {
    "loop": dicom_of(drifting(PLACES, SHAPE), **TAGS),
    "still": dicom_of(drifting(PLACES[3:4], SHAPE)[0], **TAGS),
    "healthy": dicom_of(drifting([[]], SHAPE)[0], **TAGS),
    "uncalibrated": dicom_of(drifting(PLACES[:1], SHAPE)[0]),
}
for keyword in ("PatientName", "PatientBirthDate", "StudyID"):  # As an anonymiser leaves it.
    del SOURCES["uncalibrated"][keyword]
EVERY_FORMAT = [word for kind in FORMATS for word in ("--format", kind)]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("formats"))
    work.put({f"{name}.dcm": dicom_bytes(source) for name, source in SOURCES.items()})
    result = work.predict(work.scans, *EVERY_FORMAT)
    assert (result.exit_code, result.stderr) == (0, "")
    return work


def rows_of(work, name):
    return [row for row in work.rows() if row["file"] == f"{name}.dcm"]


def masks_of(work, name):
    names = dict.fromkeys(row["mask"] for row in rows_of(work, name))
    return np.stack([np.asarray(Image.open(work.out / each)) > 0 for each in names])


def assert_gives_the_rows(labels, rows, spacing):
    """`labels` is (frames, height, width), with each lesion's number."""
    for row in (row for row in rows if row["lesion"]):
        mask = labels[int(row["frame"]) - 1] == int(row["lesion"])
        unit, area = ("mm", "area_mm2") if row["area_mm2"] else ("px", "area_px")
        ours = mask.any(0).sum() * spacing[0], mask.any(1).sum() * spacing[1]
        assert ours == pytest.approx([float(row[f"{k}_{unit}"]) for k in ("width", "height")])
        assert mask.sum() * spacing[0] * spacing[1] == pytest.approx(float(row[area]), abs=0.005)


@pytest.mark.parametrize("name", SOURCES)
def test_the_segmentation_gives_the_masks_and_names_their_frames(done, name):
    source, masks = SOURCES[name], masks_of(done, name)
    segmentation = highdicom.seg.segread(done.out / f"dicom-seg/{name}.dcm")
    if name == "loop":
        labels = segmentation.get_pixels_by_source_frame(
            source.SOPInstanceUID,
            range(1, 12),
            combine_segments=True,
            assert_missing_frames_are_empty=True,
        )
    else:
        labels = segmentation.get_pixels_by_source_instance(
            [source.SOPInstanceUID], combine_segments=True
        )
    np.testing.assert_array_equal(labels > 0, masks)
    (measures,) = segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
    spacing = list(measures.PixelSpacing)[::-1]
    assert_gives_the_rows(labels, rows_of(done, name), spacing)
    assert segmentation.StudyInstanceUID == source.StudyInstanceUID
    assert segmentation.PatientID == source.PatientID
    assert {each.SegmentAlgorithmType for each in segmentation.SegmentSequence} == {"AUTOMATIC"}
    assert segmentation.SeriesDescription == "thyroseg, automatic, for research only"


@pytest.mark.parametrize("name", SOURCES)
def test_the_report_gives_each_lesions_row_and_outline(done, name):
    report = highdicom.sr.srread(done.out / f"dicom-sr/{name}.dcm")
    segments = pydicom.dcmread(done.out / f"dicom-seg/{name}.dcm").SegmentSequence
    with (done.out / "lesions.csv").open(encoding="utf-8-sig") as file:
        lesions = [row for row in csv.DictReader(file) if row["file"] == f"{name}.dcm"]
    groups = report.content.get_planar_roi_measurement_groups()
    assert [each[2] for each in report.get_evidence(True)] == [SOURCES[name].SOPInstanceUID]
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert len(groups) == len(lesions) == {"loop": 2, "still": 2, "healthy": 0}.get(name, 1)
    for group, lesion, segment in zip(groups, lesions, segments, strict=False):
        unit, area = ("px", "area_px") if name == "uncalibrated" else ("mm", "area_mm2")
        keys = [*(f"{key}_{unit}" for key in ("max_diameter", "height", "width")), area]
        measured = group.get_measurements()
        assert [each.value for each in measured] == [float(lesion[key]) for key in keys]
        assert measured[0].unit.value == ("mm" if unit == "mm" else "{pixels}")
        frames = group.roi.ContentSequence[0].referenced_frame_numbers
        assert frames == ([int(lesion["measured_frame"])] if name == "loop" else None)
        _, parts = cv2.connectedComponents(np.asarray(Image.open(done.out / lesion["mask"])))
        own = (
            parts == parts[round(float(lesion["centre_y_px"])), round(float(lesion["centre_x_px"]))]
        )
        drawn = cv2.fillPoly(np.zeros(SHAPE, np.uint8), [group.roi.value.astype(np.int32)], 1)
        np.testing.assert_array_equal(drawn, own)
        assert group.tracking_uid == segment.TrackingUID


@pytest.mark.parametrize("name", SOURCES)
def test_itk_reads_the_nrrd_on_its_scans_grid(done, name):
    labels, scan = (
        SimpleITK.ReadImage(done.out / f"nrrd/{name}.{k}.nrrd") for k in ("seg", "scan")
    )
    values, pixels = SimpleITK.GetArrayFromImage(labels), SimpleITK.GetArrayFromImage(scan)
    np.testing.assert_array_equal(values > 0, masks_of(done, name))
    assert_gives_the_rows(values, rows_of(done, name), labels.GetSpacing())
    assert (pixels != SOURCES[name].pixel_array).mean() < 0.02
    assert labels.GetSpacing() == scan.GetSpacing()
    assert name == "healthy" or labels.GetMetaData("Segment0_Name") == "nodule 1"


def test_pycocotools_reads_the_masks_and_the_rows(done):
    with redirect_stdout(io.StringIO()):
        coco = COCO(done.out / "coco.json")
    assert len(coco.imgs) == len(done.masks()) == 14
    for number, image in coco.imgs.items():
        annotations = coco.loadAnns(coco.getAnnIds(number))
        rows = [r for r in rows_of(done, image["source"][:-4]) if int(r["frame"]) == image["frame"]]
        union = sum(map(coco.annToMask, annotations), np.zeros(SHAPE))
        np.testing.assert_array_equal(union * 255, Image.open(done.out / rows[0]["mask"]))
        for annotation, row in zip(annotations, [r for r in rows if r["lesion"]], strict=True):
            assert {k: str(v) for k, v in annotation["attributes"].items()}.items() <= row.items()
            assert ("area_mm2" in annotation["attributes"]) == bool(row["area_mm2"])


@pytest.mark.parametrize("kind", ["dicom-seg", "nrrd", "coco.json"])
def test_what_was_written_is_read_as_labels(done, tmp_path, kind):
    folder = shutil.copytree(done.scans, tmp_path / "scans")
    for file in [done.out / kind] if kind == "coco.json" else (done.out / kind).iterdir():
        if ".scan." not in file.name:
            shutil.copy(file, folder / file.name.replace(".dcm", ".derived"))
    audit = audited(folder, unlabelled="healthy")
    assert set(audit.findings.problems) <= {"Splits"}, builders.problems(audit)
    read = {(scan.pair.image, scan.frame or 1): scan.area for scan in audit.rows if scan.id}
    masks = {
        (f"{n}.dcm", at): m.sum() for n in SOURCES for at, m in enumerate(masks_of(done, n), 1)
    }
    assert read.items() <= masks.items() and masks.keys() - read.keys() <= {("loop.dcm", 5)}


def test_only_the_dicom_objects_carry_the_patient(done):
    files = [path for path in done.out.rglob("*") if path.is_file()]
    holders = {path.parent.name for path in files if PATIENT.encode() in path.read_bytes()}
    assert holders == {"dicom-seg", "dicom-sr"}
    assert {"/dicom-seg/", "/dicom-sr/", "/nrrd/", "/coco.json", "/lesions.csv"} <= set(
        (done.out / ".gitignore").read_text().split()
    )


def program(name):
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")
    )


@pytest.mark.parametrize("kind", ["dicom-seg", "dicom-sr"])
@pytest.mark.parametrize("name", SOURCES)
def test_dciodvfy_finds_no_error(done, name, kind):
    report = subprocess.run(
        [program("dciodvfy"), done.out / kind / f"{name}.dcm"], capture_output=True, text=True
    ).stderr.splitlines()
    assert {"Segmentation", "ComprehensiveSR"} & set(report)
    assert [line for line in report if line.startswith("Error")] == []


def test_orthanc_files_them_under_the_sources_study(done, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"HttpPort": port, "RemoteAccessAllowed": False, "DicomServerEnabled": False}
    settings |= {"StorageDirectory": str(tmp_path), "IndexDirectory": str(tmp_path)}
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    command = [program("Orthanc"), tmp_path / "orthanc.json"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, client:
        try:
            assert any("Orthanc has started" in line for line in server.stderr)
            for name in SOURCES:
                folders = (done.scans, done.out / "dicom-seg", done.out / "dicom-sr")
                (study,) = {
                    client.post("/instances", content=(folder / f"{name}.dcm").read_bytes())
                    .raise_for_status()
                    .json()["ParentStudy"]
                    for folder in folders
                }
                series = client.get(f"/studies/{study}/series").json()
                assert sorted(s["MainDicomTags"]["Modality"] for s in series) == ["SEG", "SR", "US"]
        finally:
            server.kill()


def test_a_source_that_gives_no_valid_object_is_named_and_keeps_its_other_outputs(work):
    scan = SOURCES["still"].pixel_array
    flow = OVERLAYS["colour Doppler"](scan, np.random.default_rng(0))
    work.put({"a.png": encoded(scan), "b.dcm": dicom_bytes(dicom_of(scan, StudyInstanceUID=""))})
    work.put({"c.png": encoded(flow)})
    result = work.predict(work.scans, "--format", "dicom-seg", "--format", "nrrd")
    assert result.exit_code == 1 and "done: 3, failed: 0, formats not written: 4" in result.stdout
    causes = [
        "a.png: no dicom-seg was written: it is not DICOM",
        "StudyInstanceUID",
        "not DICOM",
        "colour",
    ]
    assert all(
        cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True)
    )
    assert sorted(work.masks()) == ["a.png", "b.png"] and not (work.out / "dicom-seg").exists()
    assert len(list(work.out.glob("nrrd/*"))) == 4
    assert "choose from dicom-seg" in work.predict(work.scans, "--format", "nifti").stderr


def test_a_second_run_keeps_the_formats_in_step_and_an_edited_one_as_it_is(work):
    work.put({"a.png": encoded(SOURCES["still"].pixel_array)})
    work.predict(work.scans, "--format", "nrrd", "--format", "coco")
    work.predict(work.scans, "--spacing", "0.2")
    segmentation = work.out / "nrrd/a.seg.nrrd"
    assert SimpleITK.ReadImage(segmentation).GetSpacing() == (0.2, 0.2, 1)
    assert '"spacing_x_mm": 0.2' in (work.out / "coco.json").read_text()
    segmentation.write_bytes(b"corrected in Slicer")
    assert "has been edited" in work.predict(work.scans, "--format", "nrrd").stdout
    assert segmentation.read_bytes() == b"corrected in Slicer"


def test_python_saves_the_commands_files_and_replaces_none(done, tmp_path):
    result = thyroseg.predict(done.scans / "loop.dcm", DARK_IS_NODULE)
    saved = {kind: result.save(tmp_path, kind) for kind in FORMATS}
    for ours, theirs in ((p, done.out / p.relative_to(tmp_path)) for p in saved["nrrd"]):
        assert (SimpleITK.Hash(SimpleITK.ReadImage(ours))) == SimpleITK.Hash(
            SimpleITK.ReadImage(theirs)
        )
    (from_memory,) = thyroseg.predict(SOURCES["loop"], DARK_IS_NODULE).save(tmp_path, "dicom-seg")
    planes = [pydicom.dcmread(p).PixelData for p in (from_memory, *saved["dicom-seg"])]
    assert planes == [pydicom.dcmread(done.out / "dicom-seg/loop.dcm").PixelData] * 2
    with pytest.raises(thyroseg.UserError, match="exists"):
        result.save(tmp_path, "coco")
    with pytest.raises(thyroseg.UserError, match="no study to join"):
        thyroseg.predict(builders.simple_scan(), DARK_IS_NODULE).save(tmp_path, "dicom-sr")


def test_real_scanners_files_give_valid_objects(work, public_dicom):
    """Errors in the tags that were copied are the source's own."""

    def errors(path):
        report = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True)
        return {line for line in report.stderr.splitlines() if line.startswith("Error")}

    work.predict(public_dicom, "--format", "dicom-seg", "--format", "dicom-sr")
    written = list(work.out.glob("dicom-*/*"))
    assert len(written) >= 6
    for path in written:
        assert errors(path) <= errors(public_dicom / path.name), path

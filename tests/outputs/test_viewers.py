"""The DICOM objects in the readers of OHIF (Cornerstone) and of 3D Slicer (dcmqi)."""

import csv
import json
import shutil
import subprocess

import cv2
import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image

from tests.builders import ROOT, dicom_bytes, drifting, region
from tests.synthetic.label_files import dicom_of
from tests.workspace import Workspace

VIEWERS = ROOT / "tests/viewers"
# Odd sides, so that a plane's bits do not fill whole bytes.
SHAPE = (201, 243)
# No frame before the third has a nodule, nor has the seventh.
PLACES = [[(60 + n, 60), *([(170, 140)] * (n > 3))] * (n not in (0, 1, 6)) for n in range(11)]
ONE, OTHER = drifting([[(60, 60)], [(170, 140)]], SHAPE)
CALIBRATED = {"SequenceOfUltrasoundRegions": [region((0, 0, 242, 200), (0.01, 0.016))]}
SIDES = [region((0, 0, 242, 200), (0.01, 0.01)), region((243, 0, 485, 200), (0.02, 0.02))]
SOURCES = {
    "still": dicom_of(ONE, **CALIBRATED),
    "loop": dicom_of(drifting(PLACES, SHAPE), **CALIBRATED),
    "dual": dicom_of(np.hstack([ONE, OTHER]), SequenceOfUltrasoundRegions=SIDES),
    "uncalibrated": dicom_of(ONE, SpecificCharacterSet="ISO_IR 144", PatientName="Тест^Образец"),
    "healthy": dicom_of(drifting([[]], SHAPE)[0], **CALIBRATED),
    # Its bits are an odd number of bytes, which DICOM pads.
    "padded": dicom_of(np.ascontiguousarray(ONE[:, :232]), PixelSpacing=[0.16, 0.1]),
}
LESIONS = {"still": 1, "loop": 2, "dual": 2, "uncalibrated": 1, "healthy": 0, "padded": 1}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("viewers"))
    work.put({f"{name}.dcm": dicom_bytes(source) for name, source in SOURCES.items()})
    assert work.predict(work.scans, "--format=dicom-seg", "--format=dicom-sr").exit_code == 0
    return work


@pytest.fixture(scope="module")
def cornerstone(done):
    if not (VIEWERS / "node_modules").exists():
        pytest.skip("needs Node.js and `make viewers`")
    folders = (done.scans, done.out / "dicom-seg", done.out / "dicom-sr")
    files = [folder / f"{name}.dcm" for name in SOURCES for folder in folders]
    printed = subprocess.check_output(["node", VIEWERS / "read.js", *files], text=True)
    return dict(zip(SOURCES, json.loads(printed.splitlines()[-1]), strict=True))


def run_dcmqi(program, *arguments):
    found = shutil.which(program) or pytest.skip("needs dcmqi")
    subprocess.run([found, *arguments], check=True, capture_output=True)


def lesions_of(work, name):
    with (work.out / "lesions.csv").open(encoding="utf-8-sig") as file:
        lesions = [row for row in csv.DictReader(file) if row["file"] == f"{name}.dcm"]
    assert len(lesions) == LESIONS[name]
    return lesions


def labels_of(work, name):
    """(frames, height, width), with each lesion's number, from the masks and the table."""
    rows = [row for row in work.rows() if row["file"] == f"{name}.dcm"]
    labels = np.zeros((int(rows[-1]["frame"]), SHAPE[0], SOURCES[name].Columns), int)
    for row in (row for row in rows if row["lesion"]):
        _, parts = cv2.connectedComponents(np.asarray(Image.open(work.out / row["mask"])))
        own = parts[round(float(row["centre_y_px"])), round(float(row["centre_x_px"]))]
        labels[int(row["frame"]) - 1][parts == own] = int(row["lesion"])
    return labels


@pytest.mark.parametrize("name", SOURCES)
def test_cornerstone_puts_each_segment_on_its_frame(done, cornerstone, name):
    expected = labels_of(done, name)
    read = np.zeros_like(expected)
    for frame, pixels in zip(read, cornerstone[name]["labels"], strict=True):
        for index, segment in pixels:
            frame.flat[index] = segment
    np.testing.assert_array_equal(read, expected)


@pytest.mark.parametrize("name", SOURCES)
def test_cornerstone_draws_each_lesions_outline_on_its_measured_frame(done, cornerstone, name):
    labels = labels_of(done, name)
    for outline, lesion in zip(cornerstone[name]["outlines"], lesions_of(done, name), strict=True):
        assert outline["frame"] == int(lesion["measured_frame"]) and outline["closed"]
        assert outline["area"] == float(lesion["area_mm2"] or lesion["area_px"])
        drawn = cv2.fillPoly(np.zeros(labels.shape[1:], np.uint8), [np.int32(outline["points"])], 1)
        np.testing.assert_array_equal(drawn, labels[outline["frame"] - 1] == int(lesion["lesion"]))


@pytest.mark.parametrize("name", SOURCES)
def test_dcmqi_puts_each_segment_on_its_slice(done, tmp_path, name):
    source = done.out / f"dicom-seg/{name}.dcm"
    run_dcmqi("segimage2itkimage", "--inputDICOM", source, "--outputDirectory", tmp_path)
    expected = labels_of(done, name)
    read, files = np.zeros_like(expected), list(tmp_path.glob("*.nrrd"))
    assert len(files) == max(LESIONS[name], 1)
    for file in files:
        image = SimpleITK.ReadImage(file)
        first, planes = round(image.GetOrigin()[2]), SimpleITK.GetArrayFromImage(image)
        read[first : first + len(planes)] += (planes > 0) * int(file.stem)
        has_one_scale = name not in ("dual", "uncalibrated")
        assert image.GetSpacing() == pytest.approx((0.1, 0.16, 1) if has_one_scale else (1, 1, 1))
    np.testing.assert_array_equal(read, expected)


@pytest.mark.parametrize("name", SOURCES)
def test_dcmqi_reads_each_lesions_diameter(done, tmp_path, name):
    source, table = done.out / f"dicom-sr/{name}.dcm", tmp_path / "report.json"
    run_dcmqi("tid1500reader", "--inputDICOM", source, "--outputMetadata", table)
    groups = [
        each.get("measurementItems") for each in json.loads(table.read_text())["Measurements"]
    ]
    expected = [row["max_diameter_mm"] or row["max_diameter_px"] for row in lesions_of(done, name)]
    assert [float(items[0]["value"]) for items in groups if items] == list(map(float, expected))


def test_uids_are_the_same_for_the_same_result_and_differ_for_any_other(work, tmp_path):
    series = {"SeriesInstanceUID": pydicom.uid.generate_uid()}
    work.put({f"{name}.dcm": dicom_bytes(dicom_of(ONE, **series)) for name in "ab"})

    def predict(out, *options):
        work.out = tmp_path / out
        work.predict(work.scans, "--format=dicom-seg", "--format=dicom-sr", *options)
        objects = map(pydicom.dcmread, sorted(work.out.glob("dicom-*/*")))
        return [[e.value for e in each.iterall() if e.VR == "UI"] for each in objects]

    assert predict("first") == predict("again") != predict("scaled", "--spacing=0.1")
    files = [*tmp_path.glob("first/dicom-*/*"), *tmp_path.glob("scaled/dicom-*/*")]
    for keyword in ("SeriesInstanceUID", "SOPInstanceUID"):
        assert len({pydicom.dcmread(file)[keyword].value for file in files}) == 8

"""`import thyroseg`."""

import copy
import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.uid import RLELossless
from scipy.special import expit

import thyroseg
from tests import builders
from tests.builders import (
    DARK_IS_NODULE,
    dicom,
    dicom_bytes,
    ellipse,
    encoded,
    region,
    scan_of,
    simple_scan,
    write_files,
)

TRUTH = ellipse((200, 240), (100, 90), (30, 21))
SCAN = scan_of(TRUTH)
RGB = np.dstack([SCAN] * 3)


@pytest.fixture(scope="module")
def model():
    return thyroseg.load_model(DARK_IS_NODULE)


def measured(result):
    return [asdict(row) | {"file": None} for row in result.rows]


def test_importing_loads_no_library_and_predicting_no_torch():
    code = (
        "import sys, thyroseg; print(*sorted({'numpy', 'typer', 'pydantic'} & set(sys.modules)));"
        "import numpy; thyroseg.predict(numpy.zeros((9, 9)), 'fast');"
        "print(*sorted({'torch', 'pydicom', 'dvc'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n\n"
    assert all(hasattr(thyroseg, name) for name in thyroseg.__all__)


def test_a_result_has_the_commands_mask_and_rows(model, tmp_path):
    loop = np.stack([simple_scan(20), scan_of(np.zeros((200, 240), bool)), simple_scan(40)])
    path = write_files(tmp_path, {"a.dcm": dicom_bytes(dicom(loop))}) / "a.dcm"
    out = tmp_path / "out"
    builders.thyroseg("predict", path, "--out", out, "--model", DARK_IS_NODULE, "--spacing", 0.1)
    result = thyroseg.predict(str(path), model, spacing=0.1)
    with (out / "nodules.csv").open(encoding="utf-8-sig") as file:
        for row, line in zip(result.rows, csv.DictReader(file), strict=True):
            cells = {key: "" if (v := getattr(row, key)) is None else str(v) for key in line}
            assert cells == line | {"mask": ""}
            saved = np.asarray(Image.open(out / line["mask"]))
            np.testing.assert_array_equal(result.frames[row.frame - 1].mask, saved > 0)
    assert [(n.frame, n.width_mm) for n in result.nodules] == [
        (1, pytest.approx(4, abs=0.15)),
        (3, pytest.approx(8, abs=0.15)),
    ]


def test_the_probability_is_on_the_frames_own_grid(model):
    framed = np.pad(SCAN, ((30, 10), (50, 20)))
    (frame,) = thyroseg.predict(framed, model).frames
    assert (frame.probability.dtype, frame.mask.dtype) == (np.float32, bool)
    np.testing.assert_array_equal(frame.probability > 0.5, frame.mask)
    assert not frame.probability[:25].any()
    assert np.abs(frame.probability[30:-10, 50:-20] - expit(40 * (0.4 - SCAN / 255))).mean() < 0.005


@pytest.mark.parametrize(
    "array",
    [
        SCAN[..., None],
        SCAN[None],
        RGB,
        RGB[None],
        np.dstack([RGB, np.full_like(SCAN, 255)]),
        SCAN / 255,
        SCAN.astype(np.float32),
        SCAN.astype(int),
        SCAN.astype(np.uint16) * 16,
        SCAN.astype(">u2") * 257,
        np.asfortranarray(SCAN),
        SCAN[::-1].copy()[::-1],
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_an_array_in_any_usual_form_gives_the_files_result(model, tmp_path, array):
    expected = thyroseg.predict(write_files(tmp_path, {"a.png": SCAN}) / "a.png", model)
    result = thyroseg.predict(array, model)
    assert measured(result) == measured(expected) and len(result.nodules) == 1
    np.testing.assert_array_equal(result.frames[0].mask, expected.frames[0].mask)


def test_a_data_set_gives_its_files_result_and_is_left_as_it_was(model, tmp_path):
    regions = [region((0, 0, 239, 199), (0.01, 0.02))]
    made = dicom(RGB, "RGB", SequenceOfUltrasoundRegions=regions)
    packed = copy.deepcopy(made)
    packed.compress(RLELossless)
    # Its tag says that colour is halved, which the reader corrects.
    mislabelled = dicom(np.dstack([SCAN, *[np.full_like(SCAN, 128)] * 2]), "YBR_FULL")
    mislabelled.update({"PhotometricInterpretation": "YBR_FULL_422"})
    mislabelled.SequenceOfUltrasoundRegions = regions
    path = write_files(tmp_path, {"a.dcm": dicom_bytes(made)}) / "a.dcm"
    bare = pydicom.Dataset(made)
    expected = thyroseg.predict(path, model, spacing=5)
    assert expected.nodules[0].height_mm == pytest.approx(8.5, abs=0.3)
    for dataset in (made, packed, mislabelled, bare, pydicom.dcmread(path, defer_size=10)):
        before = copy.deepcopy(dataset)
        assert measured(thyroseg.predict(dataset, model, spacing=5)) == measured(expected)
        assert dataset == before
    with pytest.raises(thyroseg.UserError, match="stop_before_pixels"):
        thyroseg.predict(pydicom.dcmread(path, stop_before_pixels=True), model)


def test_colour_flow_has_no_mask_and_says_why(model):
    flow = np.where(ellipse(SCAN.shape, (180, 60), (15, 15))[..., None], np.uint8([250, 0, 0]), RGB)
    (frame,) = thyroseg.predict(flow, model).frames
    assert frame.mask is None and frame.probability is None and frame.nodules == []
    assert "not measured" in frame.rows[0].note


@pytest.mark.parametrize("spacing", [(0.1, 0.2), [0.1, 0.2], np.array([0.1, 0.2]), "0.1x0.2"])
def test_a_pair_of_spacings_is_across_then_down(model, spacing):
    (nodule,) = thyroseg.predict(SCAN, model, spacing).nodules
    assert (nodule.width_mm, nodule.height_mm) == pytest.approx((6.1, 8.6), abs=0.25)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"source": np.zeros(9)}, "shape \\(9,\\) is no scan"),
        ({"source": np.zeros((0, 9))}, "is no scan"),
        ({"source": np.zeros((2, 3, 9, 9))}, "is no scan"),
        ({"source": TRUTH}, "array of bool"),
        ({"source": (SCAN - 128.0) / 64}, "before normalising"),
        ({"source": SCAN * np.nan}, "NaN"),
        ({"source": np.broadcast_to(np.uint8(0), (9000, 9000))}, "over the limit"),
        ({"source": "absent.png"}, "absent.png: no such file"),
        ({"source": builders.FIXTURES}, "a folder"),
        ({"source": __file__}, "test_api.py: not a PNG"),
        ({"source": dicom(SCAN, SOPClassUID=pydicom.uid.CTImageStorage)}, "not an ultrasound"),
        ({"spacing": 0}, "spacing 0:"),
        ({"spacing": (1, 1, 1)}, "give millimetres"),
        ({"model": "quick"}, "choose accurate, fast"),
    ],
)
def test_bad_input_is_named(model, given, cause):
    with pytest.raises(thyroseg.UserError, match=cause):
        thyroseg.predict(**{"source": SCAN, "model": model} | given)


def test_one_model_serves_many_threads(model):
    scans = [simple_scan(radius) for radius in range(10, 50, 3)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda scan: thyroseg.predict(scan, model).rows, scans))
    assert together == [thyroseg.predict(scan, model).rows for scan in scans]


def test_masks_score_the_same_as_arrays_files_and_folders(tmp_path):
    rng = np.random.default_rng(0)
    ours, theirs = (
        [ellipse((90, 120), rng.uniform(40, 50, 2), rng.uniform(9, 25, 2)) for _ in range(3)]
        for _ in range(2)
    )
    for side, masks in (("ours", ours), ("theirs", theirs)):
        write_files(tmp_path / side, {f"{i}.png": m * np.uint8(255) for i, m in enumerate(masks)})
    dices = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(ours, theirs, strict=True)]
    metrics = thyroseg.score(ours, theirs)
    assert metrics["dice"] == pytest.approx(np.mean(dices), abs=1e-5)
    assert metrics == thyroseg.score(np.stack(ours) * 1.0, sorted(tmp_path.glob("theirs/*")))
    assert metrics == thyroseg.score(tmp_path / "ours", str(tmp_path / "theirs"))
    jpeg = write_files(tmp_path, {"0.jpg": encoded(theirs[0] * np.uint8(255), "JPEG")}) / "0.jpg"
    one = thyroseg.score(ours[0], np.asarray(Image.open(jpeg)))
    assert one == thyroseg.score(ours[0], jpeg) and one["dice"] == pytest.approx(
        dices[0], abs=0.005
    )


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        (TRUTH * 0.9, "threshold it"),
        (TRUTH + 2 * np.roll(TRUTH, 80, 1), "several labels"),
        (TRUTH.T, "is 200 x 240 pixels, but true mask 0 is 240 x 200"),
        ([TRUTH, TRUTH], "2 predicted masks, and 1 true"),
        (RGB, "should be an array of"),
        (None, "should be an array of"),
        (SCAN, "shows the scan itself"),
        (builders.FIXTURES, "only against another folder"),
        ("absent.png", "is not a folder or a file"),
    ],
    ids=range(9),
)
def test_what_is_no_mask_is_not_scored(predicted, cause):
    with pytest.raises(thyroseg.UserError, match=cause):
        thyroseg.score(predicted, TRUTH)

import csv
import io
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from benchmarks.scanner_frames import in_scanner_frame
from tests.builders import (
    DARK_IS_NODULE,
    PATIENT,
    dicom,
    dicom_bytes,
    ellipse,
    encapsulated,
    encoded,
    region,
    scan_of,
    simple_scan,
    thyroseg,
)
from thyroseg.inference.bundle import Bundle
from thyroseg.inference.pictures import overlay_jpeg
from thyroseg.inference.prediction import predict_frame
from thyroseg.scans.frame import Frame

SCAN = encoded(simple_scan())


class Workspace:
    def __init__(self, root):
        self.scans, self.out = root / "scans", root / "out"

    def put(self, files):
        for name, content in files.items():
            (self.scans / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scans / name).write_bytes(content)

    def predict(self, *arguments):
        return thyroseg(
            "predict", *(arguments or [self.scans]), "--out", self.out, "--model", DARK_IS_NODULE
        )

    def rows(self):
        with (self.out / "nodules.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def masks(self):
        folder = self.out / "masks"
        return {
            p.relative_to(folder).as_posix(): np.asarray(Image.open(p))
            for p in folder.rglob("*")
            if p.is_file()
        }


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


def test_masks_overlays_and_rows(work):
    big, small = ellipse((200, 300), (200, 100), (40, 20)), ellipse((200, 300), (60, 60), (10, 20))
    work.put(
        {
            "sub dir/甲状腺 é.PNG": encoded(scan_of(big | small)),
            "blank.bmp": encoded(np.zeros((50, 60), np.uint8), "BMP"),
        }
    )
    work.put(
        dict.fromkeys([".DS_Store", "._a.png", "Thumbs.db", "DICOMDIR", "__MACOSX/a.png"], b"x")
    )
    assert work.predict().exit_code == 0
    masks = work.masks()
    assert set(masks) == {"blank.png", "sub dir/甲状腺 é.png"} and not masks["blank.png"].any()
    assert (masks["sub dir/甲状腺 é.png"] != (big | small) * 255).sum() < 40
    assert (work.out / "overlays/sub dir/甲状腺 é.jpg").exists()
    blank, first, second = work.rows()
    assert (blank["nodule"], blank["note"], blank["max_diameter_px"]) == (
        "0",
        "no nodule found",
        "",
    )
    assert (first["file"], first["nodule"], first["max_diameter_mm"]) == (
        "sub dir/甲状腺 é.PNG",
        "1",
        "",
    )
    assert float(first["area_px"]) == pytest.approx(np.pi * 40 * 20, rel=0.02)
    assert float(second["height_to_width"]) == pytest.approx(2, abs=0.15)
    assert float(first["confidence"]) > 0.95


@pytest.mark.parametrize("degrees", [0, 35, 90])
def test_a_dicom_phantom_of_known_size_is_measured_to_a_pixel(work, degrees):
    mask = ellipse((240, 320), (150.4, 120.3), (9, 5), degrees, spacing=(0.1, 0.16))
    regions = [region((0, 0, 319, 239), (0.01, 0.016))]
    work.put({"IM0001": dicom_bytes(dicom(scan_of(mask), SequenceOfUltrasoundRegions=regions))})
    work.predict(work.scans, "--spacing", "5")
    (row,) = work.rows()
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    width, height = 2 * np.hypot(9 * cos, 5 * sin), 2 * np.hypot(9 * sin, 5 * cos)
    assert float(row["max_diameter_mm"]) == pytest.approx(18, abs=0.16)
    assert float(row["width_mm"]) == pytest.approx(width, abs=0.1)
    assert float(row["height_mm"]) == pytest.approx(height, abs=0.16)
    assert float(row["area_mm2"]) == pytest.approx(np.pi * 45, rel=0.01)
    assert float(row["height_to_width"]) == pytest.approx(height / width, rel=0.02)


def test_regions_that_disagree_give_no_millimetres(work):
    regions = [region((0, 0, 239, 199), (cm, cm)) for cm in (0.01, 0.02)]
    work.put({"a": dicom_bytes(dicom(simple_scan(), SequenceOfUltrasoundRegions=regions))})
    work.predict()
    assert work.rows()[0]["max_diameter_mm"] == ""


def test_the_user_can_give_the_spacing(work):
    work.put({"a.png": SCAN})
    work.predict(work.scans, "--spacing", "0.1x0.2")
    (row,) = work.rows()
    assert float(row["width_mm"]) == pytest.approx(0.1 * int(row["width_px"]))
    assert float(row["height_mm"]) == pytest.approx(0.2 * int(row["height_px"]))
    for bad in ("0", "-1", "0,08", "nan", "1x2x3", ""):
        result = work.predict(work.scans, "--spacing", bad)
        assert result.exit_code == 1 and "millimetres a pixel" in result.stderr


def test_a_frames_mask_is_in_its_coordinates_and_its_overlay_has_no_text(work):
    frame, box = in_scanner_frame(simple_scan(), np.random.default_rng(3))
    work.put({"frame.png": encoded(frame), "plain.png": SCAN})
    work.predict()
    masks = work.masks()
    assert masks["frame.png"].shape == frame.shape
    near = masks["frame.png"][box.top - 2 : box.bottom + 2, box.left - 2 : box.right + 2]
    assert np.count_nonzero(masks["frame.png"]) == np.count_nonzero(near)
    assert (box.of(masks["frame.png"]) != masks["plain.png"]).sum() < 20
    assert Image.open(work.out / "overlays/frame.jpg").size == pytest.approx((240, 200), abs=3)


def test_text_in_the_corner_of_a_fan_is_blanked():
    y, x = np.indices((300, 400))
    fan = scan_of(np.zeros((300, 400), bool)) * (np.abs(x - 200) < 40 + y // 2)
    cv2.putText(fan, "NAME", (15, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,), 2)
    prediction = replace(predict_frame(Bundle(DARK_IS_NODULE), Frame(fan)), nodules=[])
    assert prediction.box.of(fan)[:40, :90].max() == 255
    overlay = np.asarray(Image.open(io.BytesIO(overlay_jpeg(prediction))))
    assert overlay[:40, :90].max() < 10 and overlay[100:, 180:220].min() > 100


def test_every_input_gets_a_name_of_its_own(work):
    loop = dicom_bytes(dicom(np.stack([simple_scan(20), simple_scan(40)])))
    work.put(
        dict.fromkeys(
            ["one/a.png", "one/A.bmp", "one/a_png.png", "two/a.png", "one/1.2.3", "one/1.2.4"], SCAN
        )
    )
    work.put({"one/loop.dcm": loop, "one/loop_frame0001.png": SCAN})
    assert (
        work.predict(work.scans / "one", work.scans / "two", work.scans / "two/a.png").exit_code
        == 0
    )
    assert set(work.masks()) == {
        *("1.2.3.png", "1.2.4.png", "A_bmp.png", "a_png.png", "a_png_2.png", "a_png_3.png"),
        *("loop_frame0001.png", "loop_frame0002.png", "loop_frame0001_png.png"),
    }
    rows = work.rows()
    assert len({(row["file"], row["frame"]) for row in rows}) == len(rows) == 9
    assert all((work.out / row["mask"]).exists() for row in rows)
    widths = [int(row["width_px"]) for row in rows if row["file"] == "loop.dcm"]
    assert widths == pytest.approx([40, 80], abs=1)


def test_bad_files_are_named_and_the_rest_are_done(work):
    work.put({"good.png": SCAN, "cut.png": SCAN})
    work.predict()
    jpeg = encoded(simple_scan(), "JPEG")
    loop = encapsulated(
        dicom(np.stack([simple_scan()] * 2)), uid.JPEGBaseline8Bit, [jpeg, jpeg[:900]]
    )
    work.put(
        {
            "cut.png": SCAN[:900],
            "empty.jpg": b"",
            "notes\n.txt": b"hello",
            "loop.dcm": dicom_bytes(loop),
        }
    )
    os.mkfifo(work.scans / "pipe")
    result = work.predict(work.scans, work.scans / "absent.png")
    assert result.exit_code == 1
    causes = {
        "cut.png": "cut off",
        "empty.jpg": "empty",
        "loop.dcm": "damaged",
        "notes\\n.txt": "not a PNG",
    }
    causes |= {"pipe": "not a regular file", "absent.png": "no such file"}
    for line, (name, cause) in zip(result.stderr.splitlines(), causes.items(), strict=True):
        assert cause in line.partition(f"{name}: ")[2]
    assert list(work.masks()) == ["good.png"] and [row["file"] for row in work.rows()] == [
        "good.png"
    ]


def test_nothing_of_the_patient_gets_out(work, caplog, recwarn):
    content = dicom_bytes(dicom(simple_scan(), SpecificCharacterSet="ISO_IR 100"))
    work.put({"a.dcm": content, "cut.dcm": content[:700]})
    result = work.predict()
    written = b"".join(path.read_bytes() for path in work.out.rglob("*") if path.is_file())
    said = result.output + caplog.text + "".join(str(warning.message) for warning in recwarn)
    assert "a.png" in work.masks() and PATIENT not in said and PATIENT.encode() not in written


def test_names_stay_text_in_a_spreadsheet(work):
    risky = [
        "=1+1.png",
        "+a.png",
        "-a.png",
        "@a.png",
        "00012",
        "1.10",
        "1E5",
        "3-4",
        "MAR1",
        "TRUE",
    ]
    plain = ['a,"b";=c.png', "0001.png"]
    work.put(dict.fromkeys(risky + plain, SCAN))
    work.predict()
    assert {row["file"] for row in work.rows()} == {f"./{name}" for name in risky} | set(plain)


def test_the_users_own_masks_are_not_replaced(work):
    work.put({"images/a.png": SCAN, "masks/a.png": b"their labels"})
    work.out = work.scans
    result = work.predict(work.scans / "images")
    assert result.exit_code == 1 and "not written by thyroseg" in result.stderr
    assert (work.scans / "masks/a.png").read_bytes() == b"their labels"


def test_outputs_beside_the_inputs_are_neither_read_nor_taken_as_inputs(work):
    work.put({"a.png": SCAN})
    work.out = work.scans
    assert [work.predict().exit_code for _ in range(2)] == [0, 0]
    assert list(work.masks()) == ["a.png"] and (work.scans / "a.png").read_bytes() == SCAN
    result = work.predict(work.out / "masks")
    assert result.exit_code == 1 and "among the outputs" in result.stderr


def test_no_input_leaves_the_last_results_alone(work):
    work.put({"a.png": SCAN, "nothing/.DS_Store": b""})
    work.predict()
    for name in ("nothing", "absent"):
        assert work.predict(work.scans / name).exit_code == 1
    assert len(work.rows()) == 1

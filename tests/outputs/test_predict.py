import hashlib
import io
import os

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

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
)
from tests.synthetic.colour_scans import COLOURINGS, OVERLAYS
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg import predict
from thyroseg.outputs.pictures import encode_scan

SCAN = encoded(simple_scan())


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
        "",
        "no scan found",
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


OVAL = scan_of(ellipse((200, 240), (120, 100), (40.5, 30.5)))
ELSEWHERE = [region((0, 0, 50, 199), (0.03, 0.03))]


@pytest.mark.parametrize(
    ("tags", "given", "spacing", "source"),
    [
        ({"PixelSpacing": [0.2, 0.1]}, "0.5", (0.1, 0.2), "PixelSpacing"),
        ({"PixelSpacing": [1, 1]}, "0.1", (0.1, 0.1), "given"),
        ({"SequenceOfUltrasoundRegions": ELSEWHERE}, "0.1", (0.1, 0.1), "given"),
        ({"PixelAspectRatio": [3, 2]}, "0.1", (0.1, 0.15), "given"),
        ({"PixelAspectRatio": [3, 2]}, "0.1x0.2", (0.1, 0.2), "given"),
    ],
)
def test_a_row_says_which_spacing_it_used(work, tags, given, spacing, source):
    work.put({"a.dcm": dicom_bytes(dicom(OVAL, **tags))})
    work.predict(work.scans, "--spacing", given)
    (row,) = work.rows()
    numbers = [float(row[key]) for key in ("spacing_x_mm", "spacing_y_mm", "width_mm", "height_mm")]
    assert numbers == pytest.approx([*spacing, 81 * spacing[0], 61 * spacing[1]])
    digest = hashlib.sha256(DARK_IS_NODULE.read_bytes()).hexdigest()
    assert (row["spacing_source"], row["model"]) == (source, f"bundle_v1@{digest[:8]}")


def test_oblong_pixels_set_the_shape_without_any_millimetres(work):
    work.put({"a.dcm": dicom_bytes(dicom(OVAL, PixelAspectRatio=[3, 2]))})
    work.predict()
    (row,) = work.rows()
    assert (row["height_to_width"], row["height_mm"], row["spacing_source"]) == ("1.13", "", "")


def test_each_pane_is_measured_on_its_own_scale_though_the_nodules_touch(work):
    dual = scan_of(ellipse((200, 400), (199.5, 100), (40, 30)))
    regions = [region((0, 0, 199, 199), (0.01, 0.01)), region((200, 0, 399, 199), (0.005, 0.005))]
    work.put({"a.dcm": dicom_bytes(dicom(dual, SequenceOfUltrasoundRegions=regions))})
    work.predict()
    rows = [(row["pane"], row["nodule"], float(row["width_mm"])) for row in work.rows()]
    assert rows == [("1", "1", 4.0), ("2", "2", 2.0)]


def test_colour_over_the_tissue_gets_no_measurement_and_a_tint_does(work):
    rng, grey = np.random.default_rng(0), simple_scan()
    doppler, tinted = OVERLAYS["colour Doppler"](grey, rng), COLOURINGS["sepia tint"](grey, rng)
    both = np.hstack([doppler, np.zeros((200, 20, 3), np.uint8), np.dstack([grey] * 3)])
    work.put({"both.png": encoded(both), "flow.png": encoded(doppler), "tint.png": encoded(tinted)})
    result = work.predict()
    assert result.exit_code == 0 and "nodules: 2, pictures not measured: 2" in result.stdout
    found = [(row["mask"], row["nodule"], row["width_px"][:1]) for row in work.rows()]
    assert found == [
        *(("masks/both.png", "", ""), ("masks/both.png", "1", "6")),
        *(("", "", ""), ("masks/tint.png", "1", "6")),
    ]
    assert "colour Doppler" in work.rows()[2]["note"] and "flow.png" not in work.masks()
    assert not work.masks()["both.png"][:, :240].any()


def test_a_scan_without_a_nodule_is_not_a_picture_without_a_scan(work):
    report = np.full((400, 500), 255, np.uint8)
    for line in range(14):
        cv2.putText(report, "Thyroid of normal size, no nodule", (20, 30 + 26 * line), 0, 0.7, 0, 2)
    work.put(
        {"clear.png": encoded(scan_of(np.zeros((200, 240), bool))), "page.png": encoded(report)}
    )
    work.predict()
    found = [(row["nodule"], row["area_px"], row["note"]) for row in work.rows()]
    assert found == [("0", "0", "no nodule found"), ("", "", "no scan found")]


def test_what_else_an_export_holds_is_passed_over_and_counted(work):
    ct = dicom_bytes(dicom(simple_scan(), SOPClassUID=uid.CTImageStorage, Modality="CT"))
    others = {"README": b"Insert the disc", "BMI.txt": b"BMI 22", "report.pdf": b"%PDF-1.7"}
    work.put({"a.png": SCAN, "CT1": ct, "CT2": ct, "viewer/run.log": b"", **others})
    result = work.predict()
    assert result.exit_code == 0 and result.stderr == ""
    assert "done: 1, failed: 0, passed over: 6" in result.stdout and "CT Image" in result.stdout
    assert [row["file"] for row in work.rows()] == list(work.masks()) == ["a.png"]


def test_an_option_given_twice_is_refused(work):
    work.put({"a.png": SCAN})
    result = work.predict(work.scans, "--model", "fast")
    assert (
        result.exit_code == 1 and result.stderr == "error: --model is given 2 times; give it once\n"
    )
    assert not work.out.exists()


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
    (prediction,) = predict(fan, DARK_IS_NODULE).frames
    assert prediction.box.of(fan)[:40, :90].max() == 255
    overlay = np.asarray(Image.open(io.BytesIO(encode_scan(prediction))))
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
    work.put({"good.png": SCAN})
    jpeg = encoded(simple_scan(), "JPEG")
    loop = encapsulated(
        dicom(np.stack([simple_scan()] * 2)), uid.JPEGBaseline8Bit, [jpeg[:900], jpeg[:900]]
    )
    work.put(
        {
            "cut.png": SCAN[:900],
            "empty.jpg": b"",
            "notes\n.png": b"hello",
            "clip.mp4": b"video",
            "loop.dcm": dicom_bytes(loop),
        }
    )
    os.mkfifo(work.scans / "pipe")
    result = work.predict(work.scans, work.scans / "absent.png")
    assert result.exit_code == 1
    causes = {
        "clip.mp4": "not a PNG",
        "cut.png": "cut off",
        "empty.jpg": "empty",
        "loop.dcm": "damaged",
        "notes\\n.png": "not a PNG",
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

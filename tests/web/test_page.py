"""The viewer in a real Chromium."""

import base64
import re
import zipfile

import cv2
import httpx
import numpy as np
import pydicom
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.builders import (
    DARK_IS_NODULE,
    audited_with_masks,
    dicom,
    dicom_bytes,
    drifting,
    encoded,
    phantom,
    simple_scan,
    thyroseg,
    video_bytes,
    write_files,
)
from tests.synthetic.colour_scans import OVERLAYS
from tests.synthetic.label_files import dicom_of
from tests.web.browser import CHROMIUM, User, read_rows, serving

TWO = drifting([[(60, 60), (180, 140)]])[0]


@pytest.fixture(scope="module")
def address():
    with serving("--model", DARK_IS_NODULE) as (address, _):
        yield address


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("put chromium on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1600, "height": 1000}), []
    page.on("pageerror", lambda error: problems.append(error))
    own = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def user(page, address):
    return User(page, address)


def test_each_file_shows_its_result_or_its_cause_and_has_a_row(user, page):
    expect(page.get_by_text("For research only")).to_be_visible()
    markup, rng = "<img src=x onerror=alert(1)>.png", np.random.default_rng(0)
    blank, doppler = np.zeros((60, 60), np.uint8), OVERLAYS["colour Doppler"](simple_scan(), rng)
    pictures = {markup: simple_scan(), "blank.png": blank, "doppler.png": doppler}
    user.drop({name: encoded(each) for name, each in pictures.items()} | {"bad.png": b"text"})
    user.sees(markup)
    expect(page.locator("#name")).to_have_text(markup)
    user.types_spacing("0,1 mm")
    expect(page.locator(".lesion strong")).to_have_text(re.compile(r"(5\.9|6\.[01])\d mm"))
    mask = user.mask()
    assert mask.shape == (200, 240) and mask[90, 100] and not mask[0, 0]
    np.testing.assert_array_equal(user.shown_mask(mask.shape), mask)
    user.press("h")
    assert not user.shown_mask(mask.shape).any()
    for text in ("No scan found", "Not measured: colour Doppler", "Not a PNG"):
        user.press("ArrowDown")
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_text("Mask as PNG")).to_be_disabled()
    good, empty, _, bad = user.rows()
    assert (good["file"], good["status"], empty["note"]) == (markup, "unchecked", "no scan found")
    assert (bad["file"], bad["status"]) == ("bad.png", "failed") and "not a PNG" in bad["note"]


def test_a_dropped_clip_opens_on_its_lesion_and_steps_by_key_wheel_and_play(user, page):
    loop = dicom_bytes(dicom(np.stack([simple_scan(radius) for radius in (30, 34, 38)])))
    page.evaluate(
        """(content) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], "loop"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        base64.b64encode(loop).decode(),
    )
    user.sees("loop", 3)
    user.press("ArrowLeft")
    user.sees("loop", 2)
    page.mouse.move(*user.locate(100, 90))
    page.mouse.wheel(0, -100)
    user.sees("loop", 1)
    np.testing.assert_array_equal(user.shown_mask((200, 240)), user.mask())
    assert user.mask().sum() == pytest.approx((simple_scan(30) < 100).sum(), rel=0.01)
    user.press("Space")
    page.wait_for_selector("[data-shown='loop 3']")


def test_the_csv_matches_the_panel_and_the_masks_as_saved(user, page):
    small, large = encoded(simple_scan(20)), encoded(simple_scan(40))
    user.drop({"a.png": small, "=a?.bmp": large, "A.jpg": large})
    user.sees("a.png")
    user.drop({"a.png": large})
    user.sees("a.png (2)")
    user.types_spacing("0.0735")
    rows = {row["file"].removeprefix("./"): row for row in user.rows()}
    assert list(rows) == ["a.png", "=a?.bmp", "A.jpg", "a.png (2)"]
    assert len({row["mask"].lower() for row in rows.values()}) == 4
    for name, row in rows.items():
        user.opens(name)
        saved = user.download("Mask as PNG")
        assert saved.suggested_filename == row["mask"]
        assert np.count_nonzero(Image.open(saved.path())) == int(row["area_px"])
        unit, area = ("mm", "area_mm2") if name == "a.png (2)" else ("px", "area_px")
        cells = page.locator(".lesion strong, .lesion dd").all_inner_texts()
        keys = [f"{key}_{unit}" for key in ("max_diameter", "width", "height")]
        shown = [float(cell.split()[0]) for cell in (*cells[:3], cells[4])]
        assert shown == [float(row[key]) for key in (*keys, area)]
        expect(page.locator(".lesion")).to_contain_text(f"Lesion {row['lesion']}")


def test_the_csv_waits_for_the_last_scan(user, page):
    held = []
    page.route("**/page/open", lambda route: held.append(route))
    user.drop({"a.png": encoded(simple_scan())})
    while not held:
        page.wait_for_timeout(20)
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as started:
        page.get_by_text("nodules.csv").click()
        held[0].continue_()
    assert [row["nodule"] for row in read_rows(started.value.path())] == ["1"]


def test_the_real_server_on_loopback_refuses_another_name(address):
    with httpx.Client(trust_env=False) as client:
        assert client.get(address, headers={"host": "site.example"}).status_code == 403


def test_a_port_in_use_is_one_line(address):
    result = thyroseg("serve", "--port", address.rpartition(":")[2], "--model", DARK_IS_NODULE)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "cannot listen" in line


def test_delete_box_brush_undo_and_redo_reach_the_rows_and_the_mask(user, page):
    user.drop({"a.png": encoded(TWO)})
    user.sees("a.png")
    first_mask, first_rows = user.mask(), user.rows()
    page.get_by_role("button", name="Delete").first.dblclick(delay=150)
    (left,) = user.rows()
    assert left["status"] == "corrected" and "was deleted" in left["note"]
    x, y = (60, 60) if float(left["centre_x_px"]) > 100 else (180, 140)

    user.drag("b", (x + 22, y + 16), (x - 22, y - 16))
    assert sorted(row["corrected"] for row in user.rows()) == ["", "box"]
    assert (user.mask() != first_mask).sum() < 0.1 * first_mask.sum()

    user.drag("p", (60, 60), (180, 140))
    (joined,) = user.rows()
    assert joined["corrected"] == "brush" and user.mask().sum() == int(joined["area_px"])
    user.drag("e", (120, 70), (120, 130))
    user.drag("e", (58, 55), (59, 55))
    holed = user.mask()
    assert len(user.rows()) == 2 and not holed[55, 58] and holed[55, 50]
    np.testing.assert_array_equal(user.shown_mask(holed.shape), holed)

    user.press(*["Control+z"] * 4)
    user.click("Undo")
    expect(page.get_by_text("Undo")).to_be_disabled()
    assert user.rows() == first_rows and (user.mask() == first_mask).all()
    user.press(*["Control+Shift+z"] * 5)
    assert (user.mask() == holed).all()


def test_undo_touches_neither_a_spacing_nor_another_scan(user, page):
    user.drop({"a.png": encoded(TWO), "b.png": encoded(simple_scan())})
    user.sees("a.png")
    user.drag("p", (60, 60), (110, 60))
    user.types_spacing("0.2")
    before = user.rows()
    user.opens("b.png")
    user.press("Control+z", "Control+z")
    assert user.rows() == before
    user.drop({"a.png": encoded(TWO)})
    user.sees("a.png")
    user.types_spacing("wide")
    expect(page.locator("#message")).to_contain_text("give millimetres a pixel")
    expect(page.get_by_label("mm a pixel")).to_have_value("0.2")
    assert user.rows() == before
    user.press("Control+z")
    assert {(row["spacing_x_mm"], row["corrected"]) for row in user.rows()[:2]} == {("0.2", "")}


def test_the_depth_scale_calibrates_all_files_and_two_planes_give_a_volume(user, page):
    user.drop({"across.png": encoded(simple_scan(30)), "along.png": encoded(simple_scan(40))})
    for name, plane in (("across.png", "transverse"), ("along.png", "longitudinal")):
        user.opens(name)
        user.click(f"Pair as {plane}")
    expect(page.locator("#volumes")).to_contain_text("needs millimetres")
    user.drag("m", (220, 20), (220, 120))
    page.get_by_label("That line's length").fill("2 cm")
    user.press("Enter")
    user.click("Use for all")
    expect(page.locator("#volumes")).to_contain_text(" ml")
    expect(page.locator("#scale")).to_have_text("10 mm")
    ten_mm = user.locate(50, 0)[0] - user.locate(0, 0)[0]
    assert page.locator("#scale").bounding_box()["width"] == pytest.approx(ten_mm, rel=0.01)
    user.drag("b", (58, 60), (142, 120))
    user.drag("p", (100, 90), (170, 90))
    widths = [float(row["width_mm"]) for row in user.rows()]
    assert widths[0] == pytest.approx(12, abs=0.3) and widths[1] > 22
    expect(page.locator("#volumes")).to_contain_text(f"{widths[1]:.2f} mm")
    with page.expect_download() as started:
        user.click("volumes.csv")
    (row,) = read_rows(started.value.path())
    diameters = [float(row[f"{key}_mm"]) for key in ("width", "length", "depth")]
    assert diameters[:2] == widths and row["corrected"] == "brush"
    assert float(row["volume_ml"]) == pytest.approx(np.pi / 6000 * np.prod(diameters), abs=1e-4)


def test_only_checked_scans_download_as_a_folder_that_trains(user, page, tmp_path):
    clip = video_bytes(drifting([[(60 + n, 60)] for n in range(3)]), crf="10")
    stills = {f"é {seed}.png": encoded(110 + phantom(seed).image // 2) for seed in range(7)}
    given = write_files(tmp_path / "given", stills | {"clip.mp4": clip})
    page.set_input_files("#files", [given / name for name in (*stills, "clip.mp4")])
    for name, key in zip(stills, ["Enter"] * 5 + ["s", "ArrowDown"], strict=True):
        user.sees(name)
        user.press(key)
    (given / "é 0.png").unlink()
    expect(user.picture).to_have_attribute("data-shown", re.compile("clip"))
    page.get_by_label("Frame", exact=True).fill("2")
    user.sees("clip.mp4", 2)
    user.drag("p", (60, 60), (110, 60))

    with zipfile.ZipFile(user.download("Checked scans and masks").path()) as archive:
        archive.extractall(tmp_path / "saved")
    expect(page.locator("#message")).to_contain_text("Saved 6 files")
    audit, masks = audited_with_masks(tmp_path / "saved")
    assert not audit.findings.problems and len(audit.scans) == 5 + 3
    (corrected,) = (scan for scan in audit.scans if scan.frame == 2)
    np.testing.assert_array_equal(masks[corrected.id], user.mask())


def test_a_corrected_outline_goes_out_as_dicom(user):
    user.drop({"a.dcm": dicom_bytes(dicom_of(TWO))})
    user.sees("a.dcm")
    user.drag("p", (60, 60), (110, 60))
    with zipfile.ZipFile(user.download("DICOM SEG").path()) as archive:
        segmentation = pydicom.dcmread(archive.open("dicom-seg/a.dcm"))
    np.testing.assert_array_equal(segmentation.pixel_array.any(0), user.mask())
    kinds = [segment.SegmentAlgorithmType for segment in segmentation.SegmentSequence]
    assert kinds == ["SEMIAUTOMATIC", "AUTOMATIC"] and "corrected" in segmentation.SeriesDescription


def test_unsaved_work_is_not_lost_without_a_question(user, page):
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    user.drop({name: encoded(scan) for name, scan in (("b.png", simple_scan()), ("a.png", TWO))})
    user.sees("b.png")
    page.get_by_text("Remove this file").dblclick(delay=150)
    assert questions == [] and {row["file"] for row in user.rows()} == {"a.png"}

    user.sees("a.png")
    user.drag("p", (60, 60), (110, 60))
    user.click("Remove this file")
    with page.expect_event("dialog"):
        page.evaluate("location.reload()")
    assert questions == ["confirm", "beforeunload"] and user.mask()[60, 105]
    user.click("Remove this file")
    expect(page.get_by_text("nodules.csv")).to_be_disabled()
    assert len(questions) == 2


def test_on_a_phone_everything_fits_and_a_pinch_zooms_without_drawing(user, page):
    page.set_viewport_size({"width": 360, "height": 640})
    name = f"{'long_name_' * 8}.png"
    user.drop({name: encoded(TWO)})
    user.sees(name)
    user.click("Brush")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for control in ("Accept and next", "Calibrate", "Scans"):
        expect(page.get_by_role("button", name=control)).to_be_in_viewport(ratio=1)
    screen, (x, y) = page.context.new_cdp_session(page), user.locate(120, 100)
    width = user.locate(240, 0)[0] - user.locate(0, 0)[0]
    for kind, offsets in (
        ("touchStart", [-20]),
        ("touchMove", [-30]),
        ("touchStart", [-30, 30]),
        ("touchMove", [-60, 60]),
        ("touchEnd", []),
    ):
        points = [{"x": x + offset, "y": y, "id": n} for n, offset in enumerate(offsets)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert {row["status"] for row in user.rows()} == {"unchecked"}
    assert user.locate(240, 0)[0] - user.locate(0, 0)[0] == pytest.approx(2 * width, rel=0.05)


def test_a_folders_review_outlives_a_killed_server(page, tmp_path):
    oblong = dicom(cv2.resize(simple_scan(), (240, 100)), PixelSpacing=[0.2, 0.1])
    files = {"a.png": TWO, "b.png": simple_scan(), "c.dcm": dicom_bytes(oblong)}
    scans, out = write_files(tmp_path / "scans", files), tmp_path / "results"
    arguments = scans, "--out", out, "--model", DARK_IS_NODULE
    with serving(*arguments) as (address, _):
        user = User(page, address)
        user.sees("a.png")
        user.press("Enter")
        user.sees("b.png")
        user.drag("p", (100, 90), (170, 90))
        shown = user.shown_mask((200, 240))
    expect(page.get_by_role("alert")).to_contain_text("Nothing can be saved")
    np.testing.assert_array_equal(np.asarray(Image.open(out / "masks/b.png")) > 0, shown)

    with serving(*arguments) as (address, _):
        user = User(page, address)
        user.sees("b.png")
        np.testing.assert_array_equal(user.shown_mask((200, 240)), shown)
        page.get_by_label("Show", exact=True).select_option("unchecked")
        expect(page.locator("nav .name")).to_have_text(["b.png", "c.dcm"])
        user.press("Enter")
        user.sees("c.dcm")
        (left, top), (right, bottom) = user.locate(0, 0), user.locate(240, 100)
        assert (bottom - top) / (right - left) == pytest.approx(200 / 240)
        user.press("s")
        statuses = {row["file"]: row["status"] for row in user.rows()}
    assert statuses == {"a.png": "accepted", "b.png": "corrected", "c.dcm": "skipped"}

"""`thyroseg serve` as a process, and its page in a real Chromium."""

import base64
import csv
import os
import re
import shutil
import subprocess
import sys
import zipfile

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
)
from tests.synthetic.colour_scans import OVERLAYS
from tests.synthetic.label_files import dicom_of

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "thyroseg", "serve", "--port", "0", "--model", DARK_IS_NODULE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def page(address):
    if not CHROMIUM:
        pytest.skip("put chromium on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith((address, "data:", "blob:")) or problems.append(r.url),
        )
        page.goto(address)
        yield page
        assert problems == []


def choose(page, files):
    payloads = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        for name, content in files.items()
    ]
    page.set_input_files("#files", payloads)
    expect(page.get_by_text("Working…").filter(visible=True)).to_have_count(0, timeout=30_000)


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.path()


def test_several_scans_with_outlines_errors_and_downloads(page):
    expect(page.get_by_text("For research only")).to_be_visible()
    page.fill("#spacing", "0.1")
    markup = "<img src=x onerror=alert(1)>.png"
    blank = encoded(np.zeros((60, 60), np.uint8))
    choose(page, {markup: encoded(simple_scan()), "bad.png": b"text", "blank.png": blank})
    good, bad, empty = page.locator("article").all()
    expect(good.locator("h2")).to_have_text(markup)
    expect(good.locator("td").nth(1)).to_have_text(re.compile(r"(5\.9|6\.[01])\d mm"))
    expect(bad).to_contain_text("not a PNG")
    expect(empty.get_by_text("No scan found")).to_be_visible()

    expect(good.locator("polygon")).to_be_visible()
    page.get_by_label("Show outlines").uncheck()
    expect(good.locator("polygon")).to_be_hidden()

    mask = np.asarray(Image.open(download(page, good.get_by_text("Download mask"))))
    assert mask.shape == (200, 240) and (mask[90, 100], mask[0, 0]) == (255, 0)
    header, first, second = download(page, page.locator("#csv")).read_text("utf-8-sig").splitlines()
    assert header.startswith("mask,file,") and markup in first and "no scan found" in second


def test_a_dropped_cine_loop_can_be_stepped_through(page):
    loop = dicom_bytes(dicom(np.stack([simple_scan(20), simple_scan(40)])))
    page.evaluate(
        """(content) => {
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(content), c => c.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], "loop"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        base64.b64encode(loop).decode(),
    )
    diameter = page.locator("td").nth(1)
    expect(diameter).to_have_text(re.compile(r"^(39|40|41)(\.\d)? px"), timeout=30_000)
    page.get_by_label("Frame", exact=True).press("ArrowRight")
    expect(page.locator("output")).to_have_text("Frame 2 of 2")
    expect(diameter).to_have_text(re.compile(r"^(79|80|81)(\.\d)? px"))


def saved_rows(page):
    return list(csv.DictReader(download(page, page.locator("#csv")).open(encoding="utf-8-sig")))


def test_the_csv_matches_the_cards_and_the_masks_as_saved(page):
    small, large = encoded(simple_scan(20)), encoded(simple_scan(40))
    choose(page, {"a.png": small, "=a?.bmp": large, "A.jpg": large})
    page.fill("#spacing", "0.0735")
    choose(page, {"a.png": large})
    choose(page, {"a.png": small})
    rows = {row["file"].removeprefix("./"): row for row in saved_rows(page)}
    assert list(rows) == ["a.png", "=a?.bmp", "A.jpg", "a.png (2)"] and len(saved_rows(page)) == 4
    assert (
        len({row["mask"].lower() for row in rows.values()}) == page.locator("article").count() == 4
    )
    for card in page.locator("article").all():
        row = rows[card.locator("h2").inner_text()]
        with page.expect_download() as started:
            card.get_by_text("Download mask").click()
        assert started.value.suggested_filename == row["mask"]
        assert np.count_nonzero(Image.open(started.value.path())) == int(row["area_px"])
        unit, area = ("mm", "area_mm2") if row["file"].startswith("a.png") else ("px", "area_px")
        lengths = [f"{name}_{unit}" for name in ("max_diameter", "height", "width")]
        shown = [
            float(cell.split()[0]) for cell in card.locator("td[data-label]").all_inner_texts()
        ]
        assert shown == [
            float(row[k]) for k in ("nodule", *lengths, "height_to_width", area, "confidence")
        ]


def test_the_csv_waits_for_the_last_scan(page):
    choose(page, {"a.png": encoded(simple_scan())})
    held = []
    page.route("**/api/predict", lambda route: held.append(route))
    with page.expect_request("**/api/predict"):
        payload = {"name": "b.png", "mimeType": "image/png", "buffer": encoded(simple_scan())}
        page.set_input_files("#files", payload)
    expect(page.locator("#csv")).to_be_disabled()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    assert [row["file"] for row in saved_rows(page)] == ["a.png", "b.png"]


def test_a_doppler_scan_says_why_it_has_no_result(page):
    choose(
        page,
        {"a.png": encoded(OVERLAYS["colour Doppler"](simple_scan(), np.random.default_rng(0)))},
    )
    expect(page.get_by_text("Not measured: colour Doppler")).to_be_visible()
    expect(page.get_by_text("Download mask")).to_be_hidden()


def test_the_real_server_on_loopback_refuses_another_name(address):
    with httpx.Client(trust_env=False) as client:
        assert client.get(address, headers={"host": "site.example"}).status_code == 403


def test_a_port_in_use_is_one_line(address):
    result = thyroseg("serve", "--port", address.rpartition(":")[2], "--model", DARK_IS_NODULE)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "cannot listen" in line


TWO = drifting([[(60, 60), (180, 140)]])[0]


def drag(card, tool, *points):
    """`points` are in the scan's pixels."""
    page, picture = card.page, card.locator("svg")
    page.get_by_label(tool).check()
    picture.scroll_into_view_if_needed()
    on_screen = picture.evaluate(
        """(svg, points) => points.map(([x, y]) => {
            const point = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
            return [point.x, point.y];
        })""",
        list(map(list, points)),
    )
    page.mouse.move(*on_screen[0])
    page.mouse.down()
    for point in on_screen[1:]:
        page.mouse.move(*point, steps=3)
    page.mouse.up()
    expect(card).to_have_attribute("aria-busy", "false")


def saved_mask(card):
    return np.asarray(Image.open(download(card.page, card.get_by_text("Download mask")))) > 0


def test_delete_box_brush_and_undo_reach_the_rows_and_the_mask(page):
    choose(page, {"a.png": encoded(TWO)})
    card = page.locator("article")
    first_mask, first_rows = saved_mask(card), saved_rows(page)
    card.get_by_role("button", name="Delete").first.dblclick()
    expect(card.locator("polygon")).to_have_count(1)
    (left,) = saved_rows(page)
    x, y = (60, 60) if float(left["centre_x_px"]) > 100 else (180, 140)

    drag(card, "Box", (x + 22, y + 16), (x - 22, y - 16))
    expect(card.locator("tr.corrected")).to_contain_text("(corrected)")
    assert sorted(row["corrected"] for row in saved_rows(page)) == ["", "box"]
    assert (saved_mask(card) != first_mask).sum() < 0.1 * first_mask.sum()

    drag(card, "Brush", (60, 60), (180, 140))
    (joined,) = saved_rows(page)
    assert joined["corrected"] == "brush" and saved_mask(card).sum() == int(joined["area_px"])
    drag(card, "Eraser", (120, 70), (120, 130))
    assert len(saved_rows(page)) == 2

    page.keyboard.press("Control+z")
    for _ in range(3):
        card.get_by_text("Undo").click()
    expect(card.get_by_text("Undo")).to_be_disabled()
    assert saved_rows(page) == first_rows and (saved_mask(card) == first_mask).all()


def test_a_files_spacing_applies_at_once_and_two_planes_give_a_volume(page):
    choose(page, {"across.png": encoded(simple_scan(30)), "along.png": encoded(simple_scan(40))})
    across, along = page.locator("article").all()
    for card in (across, along):
        card.get_by_role("button", name="Pair").click()
    expect(page.locator("#volumes")).to_contain_text("needs millimetres")
    across.get_by_label("mm a pixel").fill("wide")
    expect(across).to_contain_text("give millimetres a pixel")
    for card, spacing in ((across, "0.2"), (along, "0.1")):
        card.get_by_label("mm a pixel").fill(spacing)
    expect(across.locator("td").nth(3)).to_have_text("12.00 mm")
    expect(page.locator("#volumes")).to_contain_text(" ml")
    drag(along, "Brush", (100, 90), (170, 90))
    widths = [float(row["width_mm"]) for row in saved_rows(page)]
    expect(page.locator("#volumes td").nth(4)).to_have_text(f"{widths[1]:.2f} mm")
    saved = download(page, page.get_by_text("Download volumes.csv"))
    (row,) = csv.DictReader(saved.open(encoding="utf-8-sig"))
    diameters = [float(row[f"{key}_mm"]) for key in ("width", "length", "depth")]
    assert diameters[:2] == widths and widths[1] > 11 and row["corrected"] == "brush"
    assert float(row["volume_ml"]) == pytest.approx(np.pi / 6000 * np.prod(diameters), abs=1e-4)


def test_corrected_scans_download_as_a_folder_that_trains(page, tmp_path):
    clip = video_bytes(drifting([[(60 + n, 60)] for n in range(3)]), crf="10")
    stills = {f"é {seed}.png": encoded(110 + phantom(seed).image // 2) for seed in range(6)}
    choose(page, {"clip.mp4": clip, "untouched.mp4": clip + bytes(8), **stills})
    expect(page.locator("#progress")).to_have_text("8 of 8 files done")
    card = page.locator("article").first
    expect(card.get_by_label("Previous frame")).to_be_disabled()
    card.get_by_label("Next frame").click()
    expect(card.locator("output")).to_have_text("Frame 2 of 3")
    drag(card, "Brush", (60, 60), (110, 60))
    card.get_by_label("Previous frame").click()
    card.get_by_text("Nodule 1: frames 1 to 3").click()
    expect(card.locator("output")).to_have_text("Frame 2 of 3")

    with zipfile.ZipFile(download(page, page.locator("#training"))) as archive:
        archive.extractall(tmp_path)
    expect(page.locator("#message")).to_contain_text("Files saved: 7")
    audit, masks = audited_with_masks(tmp_path)
    assert not audit.findings.problems and len(audit.scans) == 7
    (corrected,) = (scan for scan in audit.scans if scan.frame)
    assert corrected.name == "images/clip.mp4 (frame 2)"
    np.testing.assert_array_equal(masks[corrected.id], saved_mask(card))


def test_a_corrected_outline_goes_out_as_dicom(page):
    source = dicom_of(TWO)
    choose(page, {"a.dcm": dicom_bytes(source)})
    card = page.locator("article")
    drag(card, "Brush", (60, 60), (110, 60))
    with page.expect_download() as started:
        card.get_by_label("Download in another format").select_option("dicom-seg")
    with zipfile.ZipFile(started.value.path()) as archive:
        segmentation = pydicom.dcmread(archive.open("dicom-seg/a.dcm"))
    np.testing.assert_array_equal(segmentation.pixel_array.any(0), saved_mask(card))
    kinds = [segment.SegmentAlgorithmType for segment in segmentation.SegmentSequence]
    assert kinds == ["SEMIAUTOMATIC", "AUTOMATIC"] and "corrected" in segmentation.SeriesDescription


def test_unsaved_work_is_not_lost_without_a_question(page):
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    choose(page, {"a.png": encoded(TWO), "b.png": encoded(simple_scan()), "c.png": b"text"})
    expect(page.locator("#progress")).to_have_text("2 of 3 files done, 1 failed")
    for name in ("b.png", "c.png"):
        page.locator("article", has_text=name).get_by_text("Remove").click()
    assert questions == [] and {row["file"] for row in saved_rows(page)} == {"a.png"}

    card = page.locator("article").last
    drag(card, "Brush", (60, 60), (110, 60))
    card.get_by_text("Remove").click()
    choose(page, {"a.png": encoded(TWO)})
    with page.expect_event("dialog"):
        page.evaluate("location.reload()")
    assert questions == ["confirm", "confirm", "beforeunload"]
    assert saved_mask(card)[60, 105]
    card.get_by_text("Remove").click()
    expect(page.locator("#csv")).to_be_disabled()
    assert len(questions) == 3


def test_on_a_phone_the_whole_table_and_the_switch_stay_in_view(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.fill("#spacing", "0.35")
    choose(page, {f"{'long_name_' * 8}{n}.png": encoded(TWO) for n in range(3)})
    last = page.locator("article").last
    last.locator("td").last.scroll_into_view_if_needed()
    expect(page.get_by_label("Show outlines")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for cell in last.locator("td").all():
        assert cell.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= 360"
        )

"""`thyroseg serve` as a process, and its page in a real Chromium."""

import base64
import csv
import os
import re
import shutil
import subprocess
import sys

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.colour_scans import OVERLAYS
from tests.builders import DARK_IS_NODULE, dicom, dicom_bytes, encoded, simple_scan, thyroseg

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
    page.get_by_role("slider").press("ArrowRight")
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
        shown = [float(cell.split()[0]) for cell in card.locator("td").all_inner_texts()]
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

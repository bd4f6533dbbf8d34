"""Times the viewer in Chromium, on a folder of real scans with one sweep.

python -m benchmarks.review SCANS SWEEP [--files 2000]    # SWEEP has NAME_mask.tif beside it
"""

import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.sweeps import read_replayed
from tests.web.browser import CHROMIUM, User, serving
from thyroseg.scans.box import Box

STEPS, SECONDS_ON_A_SCAN, SECONDS_BETWEEN_READINGS = 60, 0.5, 30
# From a key to the frame after the one in which another picture is drawn.
TIME_A_STEP = """async () => {
    const picture = document.getElementById("picture");
    const [before, started] = [picture.dataset.shown, performance.now()];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    while ([before, ""].includes(picture.dataset.shown)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def time_opening(page: Page, address: str, started: float, when: str) -> User:
    listening = time.perf_counter()
    user = User(page, address)
    page.wait_for_selector("#picture:not([data-shown=''])")
    now = time.perf_counter()
    print(
        f"{when}: the first scan shows {now - listening:.2f} s after the address is opened, "
        f"and {now - started:.2f} s after the command"
    )
    return user


def time_steps(page: Page) -> None:
    times = []
    for _ in range(STEPS):
        time.sleep(SECONDS_ON_A_SCAN)
        times.append(page.evaluate(TIME_A_STEP))
    print(
        f"accept and next, while predicting: median {median(times):.0f} ms, most {max(times):.0f}"
    )


def time_boxes(user: User, sweep: Path) -> None:
    truth = read_replayed(sweep.with_name(f"{sweep.stem}_mask.tif"), "plain") > 127
    areas, page = truth.sum((1, 2)), user.page
    first, last = np.flatnonzero(areas)[[0, -1]].tolist()
    page.get_by_label("Find a file").fill(sweep.name)
    page.locator("nav").get_by_text(sweep.name).click()
    page.wait_for_selector(f"[data-shown^='{sweep.name}']")
    for place in (int(areas.argmax()), first, last):
        page.get_by_label("Frame", exact=True).fill(str(place + 1))
        user.sees(sweep.name, place + 1)
        box = Box.bounding(truth[place])
        with page.expect_request_finished(lambda own: own.url.endswith("/change")) as sent:
            user.drag("b", box[:2], box[2:])
        print(f"a box on frame {place + 1}: {sent.value.timing['responseEnd'] / 1000:.2f} s, saved")
    print(f"the three boxes span {last - first + 1} frames")


def watch_memory(page: Page, server: psutil.Process) -> None:
    while True:
        files = page.evaluate("fetch('page/files').then((own) => own.json())")["files"].values()
        waiting = sum(file["status"] in ("waiting", "working") for file in files)
        print(f"{len(files) - waiting} files done: {server.memory_info().rss / 1e6:.0f} MB")
        if not waiting:
            return
        time.sleep(SECONDS_BETWEEN_READINGS)


def main(scans: Path, sweep: Path, files: int = 2000) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        (folder := Path(scratch, "scans")).mkdir()
        for file in (*islice(sorted(scans.iterdir()), files - 1), sweep):
            shutil.copy(file, folder)
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        arguments, started = (folder, "--out", Path(scratch, "out")), time.perf_counter()
        with serving(*arguments) as (address, server):
            user = time_opening(page, address, started, "new")
            time_steps(page)
            watch_memory(page, psutil.Process(server.pid))
            time_boxes(user, sweep)
        started = time.perf_counter()
        with serving(*arguments) as (address, _):
            time_opening(page, address, started, "after a kill, on the sweep")


if __name__ == "__main__":
    typer.run(main)

"""Draws the README's example: a phantom in a scanner frame, its overlay, and the viewer.

python -m benchmarks.example
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import thyroseg
from tests.synthetic.clips import write_video
from tests.synthetic.scanner_frames import in_scanner_frame
from tests.web.browser import CHROMIUM, User, serving
from thyroseg.data.anatomy import make_phantom
from thyroseg.outputs.pictures import encode_overlay
from thyroseg.scans.box import Box


def example() -> tuple[np.ndarray, np.ndarray]:
    """The frame, and its true mask."""
    phantom = make_phantom(0, (340, 440))
    frame, box = in_scanner_frame(phantom.image, np.random.default_rng(3))
    truth = np.zeros(frame.shape, bool)
    box.of(truth)[:] = phantom.nodule
    return frame, truth


def photograph_viewer(target: Path) -> None:
    """Reviews a few phantoms in Chromium, boxes one in a clip, and saves the screen."""
    frame, truth = example()
    clip = np.stack([np.roll(frame, (step // 3, step), (0, 1)) for step in range(-12, 12)])
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        (scans := Path(scratch, "phantoms")).mkdir()
        for seed in range(1, 10):
            Image.fromarray(make_phantom(seed).image).save(scans / f"phantom_{seed}.png")
        with (scans / "phantom_5_sweep.mp4").open("wb") as file:
            write_video(file, clip[:, : len(frame) // 2 * 2, : frame.shape[1] // 2 * 2], crf="12")
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1320, "height": 740})
        with serving(scans, "--out", Path(scratch, "results")) as (address, _):
            user = User(page, address)
            for number, key in enumerate("aaasa", start=1):
                user.sees(f"phantom_{number}.png")
                user.press(key)
            page.wait_for_selector("[data-shown*=sweep]")
            user.types_spacing("0.1")
            for number in (4, 21, 13):
                page.get_by_label("Frame", exact=True).fill(str(number))
                user.sees("phantom_5_sweep.mp4", number)
                box = Box.bounding(truth).moved(number - 13, (number - 13) // 3)
                user.drag("b", box[:2], box[2:])
            user.press("v", "ArrowRight", "ArrowRight")
            page.get_by_label("Frame", exact=True).blur()
            page.wait_for_timeout(1000)
            page.screenshot(path=target)


if __name__ == "__main__":
    frame, _ = example()
    Image.fromarray(frame).save("examples/phantom.png", optimize=True)
    overlay = encode_overlay(thyroseg.predict(frame).frames[0])
    Path("examples/phantom_overlay.jpg").write_bytes(overlay)
    photograph_viewer(Path("examples/viewer.png"))

"""`thyroseg serve` as a process, and a user at its page in a real Chromium."""

import base64
import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import expect

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def serving(*arguments, python=sys.executable):
    """Yields the address. The server is killed, so it has no time to tidy up."""
    command = [python, "-m", "thyroseg", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0], server
        finally:
            server.kill()


class User:
    def __init__(self, page, address):
        self.page, self.picture = page, page.locator("#picture")
        page.goto(address)

    def drop(self, files):
        payloads = [
            {"name": name, "mimeType": "application/octet-stream", "buffer": content}
            for name, content in files.items()
        ]
        self.page.set_input_files("#files", payloads)

    def sees(self, name, frame=1):
        expect(self.picture).to_have_attribute("data-shown", f"{name} {frame}", timeout=30_000)
        self.waits()

    def waits(self):
        expect(self.picture).to_have_attribute("aria-busy", "false", timeout=30_000)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.waits()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()
        self.waits()

    def opens(self, name, frame=1):
        self.page.locator("nav").get_by_text(name, exact=True).click()
        self.sees(name, frame)

    def locate(self, x, y):
        """Gives a scan's point on the screen."""
        at, box = (
            json.loads(self.picture.get_attribute("data-placement")),
            self.picture.bounding_box(),
        )
        return box["x"] + at["x"] + x * at["scaleX"], box["y"] + at["y"] + y * at["scaleY"]

    def drag(self, key, *points):
        self.press(key)
        first, *rest = (self.locate(*point) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=3)
        self.page.mouse.up()
        self.waits()

    def types_spacing(self, text):
        field = self.page.get_by_label("mm a pixel")
        field.fill(text)
        field.press("Enter")
        self.waits()

    def download(self, label):
        self.page.get_by_text("Download", exact=True).click()
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=label).click()
        return started.value

    def rows(self, table="nodules.csv"):
        return read_rows(self.download(table).path())

    def mask(self):
        return np.asarray(Image.open(self.download("Mask as PNG").path())) > 0

    def shown_mask(self, shape):
        """Reads the filled outlines off the screen, at the centre of each of the scan's pixels."""
        self.press("f")
        url = self.picture.evaluate(
            """async (picture) => {
                for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
                return picture.querySelectorAll("canvas")[1].toDataURL();
            }"""
        )
        self.press("f")
        alpha = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))[..., 3]
        at = json.loads(self.picture.get_attribute("data-placement"))
        rows, columns = np.indices(shape, np.float32) + 0.5
        x, y = at["x"] + columns * at["scaleX"] - 0.5, at["y"] + rows * at["scaleY"] - 0.5
        return cv2.remap(np.ascontiguousarray(alpha), x, y, cv2.INTER_NEAREST) > 80


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

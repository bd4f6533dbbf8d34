"""A folder of scans, and what `thyroseg predict` makes of it."""

import csv

import numpy as np
from PIL import Image

from tests.builders import DARK_IS_NODULE, thyroseg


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

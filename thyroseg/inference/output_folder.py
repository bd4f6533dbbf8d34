"""The folder that `predict` writes to, and the guards that keep it off the user's own files."""

import os
from pathlib import Path

from thyroseg.atomic import atomic_file
from thyroseg.errors import UserError
from thyroseg.inference.pictures import mask_png, overlay_jpeg
from thyroseg.inference.prediction import Prediction
from thyroseg.scans.listing import files_under

# Says that the outputs beside it are predictions, which a later run may replace.
MARKER = ".thyroseg-predictions"


def mask_name(stem: str) -> str:
    return f"masks/{stem}.png"


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.table = root / "nodules.csv"
        self._outputs = [root / "masks", root / "overlays", self.table]
        self._real_outputs = [path.resolve() for path in self._outputs]
        if root.exists() and not root.is_dir():
            raise UserError(f"--out {root} is a file, not a folder")
        for path in self._outputs:
            in_use = any(files_under(path)) if path.is_dir() else path.exists()
            if in_use and not (root / MARKER).exists():
                raise UserError(f"{path} was not written by thyroseg predict; choose another --out")

    def holds(self, path: Path) -> bool:
        real = path.resolve()
        return any(real.is_relative_to(output) for output in self._real_outputs)

    def claim(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / MARKER).touch()

    def write(self, stem: str, prediction: Prediction) -> None:
        contents = mask_png(prediction), overlay_jpeg(prediction)
        for path, content in zip(self._pictures(stem), contents, strict=True):
            with atomic_file(path) as partial:
                partial.write_bytes(content)

    def remove(self, stem: str) -> None:
        for path in self._pictures(stem):
            if os.path.isfile(path):  # Unlike Path.is_file, false for a name that is too long.
                path.unlink()

    def _pictures(self, stem: str) -> tuple[Path, Path]:
        return self.root / mask_name(stem), self.root / "overlays" / f"{stem}.jpg"

"""The names of values, colours and classes, from the lists that tools write beside their labels."""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from thyroseg.common.errors import UserError
from thyroseg.common.yaml_files import read_yaml
from thyroseg.ingest.formats.region import Label
from thyroseg.scans.paint import Colour

CVAT_LINE = re.compile(r"^([^#:\n][^:\n]*):(\d+),(\d+),(\d+):", re.MULTILINE)
ITK_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"', re.MULTILINE)
ITK_SNAP_TITLE = b"ITK-SnAP Label Description File"


@dataclass
class Legend:
    names: dict[int, str] = field(default_factory=dict)
    """Of a mask's values."""
    colours: dict[Colour, Label] = field(default_factory=dict)
    """Of CVAT's VOC masks."""
    classes: dict[int, str] = field(default_factory=dict)
    """Of YOLO."""


class Legends:
    """Each speaks for the labels in its folder and below it, as each export has its own numbers."""

    def __init__(self, root: Path, documents: list[str]) -> None:
        self.files: list[str] = []
        self._by_folder: dict[str, Legend] = {}
        self._none = Legend()
        for path in documents:
            # Another file of a legend's name is no legend. Its labels then go by their numbers.
            with suppress(OSError, ValueError, TypeError, AttributeError, UserError):
                if (found := _read_legend(root / path)) != self._none:
                    legend = self._by_folder.setdefault(posixpath.dirname(path), Legend())
                    for kind, entries in vars(found).items():
                        getattr(legend, kind).update(entries)
                    self.files.append(path)

    def find(self, label_file: str) -> Legend:
        """Gives the nearest legend above the file, or else the only one that there is."""
        for folder in PurePosixPath(label_file).parents if len(self._by_folder) > 1 else ():
            if legend := self._by_folder.get("/".join(folder.parts)):
                return legend
        return next(iter(self._by_folder.values())) if len(self._by_folder) == 1 else self._none


def _read_legend(path: Path) -> Legend:
    """Gives an empty one for any other file."""
    if path.name == "labelmap.txt":
        lines = CVAT_LINE.findall(path.read_text("utf-8-sig"))
        return Legend(
            colours={
                (int(red), int(green), int(blue)): Label(name, value)
                for value, (name, red, green, blue) in enumerate(lines)
            }
        )
    if path.name in ("class_names.txt", "label_names.txt"):  # LabelMe's two converters.
        return Legend(names=dict(enumerate(path.read_text("utf-8-sig").splitlines())))
    if path.name == "classes.txt" or path.suffix == ".names":
        return Legend(classes=dict(enumerate(path.read_text("utf-8-sig").splitlines())))
    if path.suffix in (".yaml", ".yml"):
        names = read_yaml(path).get("names", ())
        entries = names.items() if isinstance(names, dict) else enumerate(names)
        return Legend(classes={int(number): str(name) for number, name in entries})
    if path.name == "dataset.json":  # nnU-Net's two versions have it either way round.
        given = json.loads(path.read_bytes()).get("labels", {}).items()
        pairs = (pair if pair[0].isdecimal() else pair[::-1] for pair in given)
        return Legend(names={int(n): str(name) for n, name in pairs if not isinstance(n, list)})
    if path.suffix in (".txt", ".label") and path.is_file():
        with path.open("rb") as file:
            if ITK_SNAP_TITLE in file.read(200):
                lines = ITK_SNAP_LINE.findall(path.read_text("utf-8"))
                return Legend(names={int(value): name for value, name in lines})
    return Legend()

"""The names of a mask's values or colours, from the list that some tools write beside the masks."""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from thyroseg.ingest.formats.region import Label, OtherLength, Region, require_size
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.paint import Colour
from thyroseg.scans.reading import read_frames

CVAT_LINE = re.compile(r"^([^#:\n][^:\n]*):(\d+),(\d+),(\d+):", re.MULTILINE)
ITK_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"', re.MULTILINE)
ITK_SNAP_TITLE = b"ITK-SnAP Label Description File"


@dataclass
class Legend:
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[Colour, Label] = field(default_factory=dict)
    """Of CVAT's VOC masks."""

    def read(self, path: Path) -> None:
        """Passes over any other file."""
        if path.name == "labelmap.txt":
            lines = CVAT_LINE.findall(path.read_text("utf-8-sig"))
            for value, (name, red, green, blue) in enumerate(lines):
                self.colours[int(red), int(green), int(blue)] = Label(name, value)
        elif path.name == "class_names.txt":  # LabelMe's VOC converter.
            self.names |= enumerate(path.read_text("utf-8-sig").splitlines())
        elif path.name == "dataset.json":  # nnU-Net's two versions have it either way round.
            for key, value in json.loads(path.read_bytes()).get("labels", {}).items():
                number, name = (key, value) if key.isdecimal() else (value, key)
                self.names |= {int(number): str(name)} if not isinstance(number, list) else {}
        elif path.suffix in (".txt", ".label"):
            with path.open("rb") as file:
                is_a_legend = ITK_SNAP_TITLE in file.read(200)
            for value, name in (
                ITK_SNAP_LINE.findall(path.read_text("utf-8")) if is_a_legend else ()
            ):
                self.names[int(value)] = name


class ColouredMask:
    """A picture in a legend's colours."""

    def __init__(self, path: Path, legend: Legend) -> None:
        with path.open("rb") as file:
            picture = next(read_frames(file))
        self.legend, grey = legend, picture.grey.astype(np.uint32)
        self.is_coloured = picture.colour is not None
        self.codes = grey if picture.colour is None else _code_of(picture.colour)

    def regions_in(self, frame: Frame) -> list[Region]:
        if frame.count > 1:
            raise OtherLength(1)
        require_size(frame, *self.codes.shape)
        # CVAT writes the label's number where it is told to apply no colours.
        known = {
            int(_code_of(np.array(colour))) if self.is_coloured else label.value: label
            for colour, label in self.legend.colours.items()
        }
        present = np.unique(self.codes).tolist()
        if set(present) - {0, *known}:
            raise UnreadableScan("it holds a colour that labelmap.txt does not list")
        return [
            Region(known[code], partial(np.equal, self.codes, code))
            for code in present
            if code and known[code].name != "background"
        ]


def _code_of(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(rgb.astype(np.uint32) @ np.array([65536, 256, 1], np.uint32))

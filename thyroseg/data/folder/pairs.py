"""Reads one scan file and its masks, frame by frame."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.data.folder.findings import MASKS, SIZES_DIFFER, UNREADABLE
from thyroseg.data.folder.layout import Pair
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.labels import chosen_labels, label_values, only_label
from thyroseg.scans.masks import refuse_a_scan, refuse_odd_shapes
from thyroseg.scans.paint import Colour, colours_in
from thyroseg.scans.reading import read_frames


class BadPair(UserError):
    def __init__(self, kind: str, *lines: str) -> None:
        self.kind, self.lines = kind, lines


class LabelledFrame(NamedTuple):
    frame: Frame
    mask: np.ndarray
    values: list[int]
    """All the labels that its mask holds, chosen or not."""
    colours: list[tuple[int, Colour]]
    """What each label was painted in, if it was."""
    first_frame: np.ndarray
    """Of its file, with a mask or without."""


def labelled_frames(
    root: Path, pair: Pair, labels: Collection[int] | None
) -> Iterator[LabelledFrame]:
    """A cine loop's frames without a mask are passed over."""
    try:
        for frame, name, painted, first_frame in _frames_and_masks(root, pair):
            grey = painted.grey
            if grey.shape != frame.grey.shape:
                ours, theirs = ("{1} x {0}".format(*each.shape) for each in (frame.grey, grey))
                raise BadPair(SIZES_DIFFER, f"{pair.image} is {ours}, but {name} is {theirs}")
            values = label_values(grey)
            mask = chosen_labels(grey, values, labels) if labels else only_label(grey)
            try:
                refuse_a_scan(grey)
                if labels or len(values) < 2:  # Else the nodule's label is yet to be chosen.
                    refuse_odd_shapes(mask)
            except UnreadableScan as cause:
                raise BadPair(MASKS, f"{name}: {cause}") from None
            colours = [] if painted.colour is None else colours_in(painted.colour)
            yield LabelledFrame(frame, mask, values, colours, first_frame)
    except UnreadableScan:
        raise BadPair(UNREADABLE, *_causes(root, pair)) from None


def _frames_and_masks(root: Path, pair: Pair) -> Iterator[tuple[Frame, str, Frame, np.ndarray]]:
    files = dict(pair.masks)
    whole = files.pop(None, None)
    masks = _frames(root, whole, as_mask=True) if whole else None
    for frame in _frames(root, pair.image):
        if frame.number == 1:
            first_frame = frame.grey
        name = whole or files.pop(frame.number, None)
        if name:
            mask = next(masks or _frames(root, name, as_mask=True))
            if mask.count != (frame.count if whole else 1):
                raise BadPair(
                    SIZES_DIFFER,
                    f"frames: {frame.count} in {pair.image}, {mask.count} in {name}; "
                    "name a single frame's mask like scan_frame0003.png",
                )
            yield frame, name, mask, first_frame
    if files:
        lines = (f"{name} is for a frame that {pair.image} lacks" for name in files.values())
        raise BadPair(SIZES_DIFFER, *lines)


def _frames(root: Path, name: str, as_mask: bool = False) -> Iterator[Frame]:
    if not (root / name).is_file():
        raise UnreadableScan("not a regular file, or a broken link")
    try:
        with (root / name).open("rb") as file:
            yield from read_frames(file, as_mask)
    except OSError as error:
        raise UnreadableScan(error.strerror) from None


def _causes(root: Path, pair: Pair) -> Iterator[str]:
    """Tries every file, as the first failure hides any other."""
    for name in (pair.image, *(name for _, name in pair.masks)):
        try:
            for _ in _frames(root, name, as_mask=name != pair.image):
                pass
        except UnreadableScan as cause:
            yield f"{name}: {cause}"

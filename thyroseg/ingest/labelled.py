"""Reads one scan file and its masks, frame by frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import MASKS, SIZES_DIFFER, UNREADABLE
from thyroseg.ingest.formats.region import NoNodule, OtherLength, OtherSize, damage_as_one_error
from thyroseg.ingest.mask_files import Reading, frames_in, reader_of
from thyroseg.ingest.pair import MaskFile, Pair
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.settings.fetch import Labels


class BadPair(UserError):
    def __init__(self, kind: str, *lines: str) -> None:
        self.kind, self.lines = kind, lines


class LabelledFrame(NamedTuple):
    frame: Frame
    panes: list[ScanArea]
    reading: Reading
    first_frame: np.ndarray
    """Of its file, with a mask or without."""

    @property
    def mask(self) -> np.ndarray:
        return self.reading.mask


def labelled_frames(root: Path, pair: Pair, labels: Labels | None) -> Iterator[LabelledFrame]:
    """A cine loop's frames without a mask are passed over."""
    files = {mask.frame: mask for mask in pair.masks}
    whole, reader = files.pop(None, None), None
    try:
        for frame, panes in read_frames_with_panes(partial(frames_in, root / pair.image)):
            if frame.number == 1:
                first_frame = frame.grey
            if file := whole or files.pop(frame.number, None):
                with _blaming(file, pair, frame):
                    reader = reader if whole and reader else reader_of(root, pair, file)
                    reading = reader(frame, labels)
                if reading:
                    yield LabelledFrame(frame, panes, reading, first_frame)
    except UnreadableScan as cause:
        lines = [f"{pair.image}: {cause}", *_unreadable_masks(root, pair)]
        raise BadPair(UNREADABLE, *lines) from None
    if files:
        lines = [f"{file.path} is for a frame that {pair.image} lacks" for file in files.values()]
        raise BadPair(SIZES_DIFFER, *lines)


@contextmanager
def _blaming(file: MaskFile, pair: Pair, frame: Frame) -> Iterator[None]:
    name = f"{file.path}, for {pair.image}" if file.entry else file.path
    try:
        with damage_as_one_error():
            yield
    except OtherSize as theirs:
        ours = OtherSize(*frame.grey.shape)
        raise BadPair(
            SIZES_DIFFER, f"{pair.image} is {ours}, but {file.path} is {theirs}"
        ) from None
    except OtherLength as theirs:
        raise BadPair(
            SIZES_DIFFER,
            f"frames: {frame.count} in {pair.image}, {theirs} in {file.path}; "
            "name a single frame's mask like scan_frame0003.png",
        ) from None
    except UnreadableScan as cause:
        kind = MASKS if isinstance(cause, NoNodule) else UNREADABLE
        raise BadPair(kind, f"{name}: {cause}") from None


def _unreadable_masks(root: Path, pair: Pair) -> Iterator[str]:
    """Where the scan fails, its masks are still tried, so that one audit shows all."""
    for file in pair.masks:
        try:
            with damage_as_one_error():
                reader_of(root, pair, file)
        except UnreadableScan as cause:
            yield f"{file.path}: {cause}"

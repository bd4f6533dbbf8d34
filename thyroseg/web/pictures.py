"""A file's frames, held in memory while the viewer shows it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2

from thyroseg.common.errors import UserError
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.frame import Frame
from thyroseg.scans.sources import Source, read_source

# All of a file is held in memory, here and in the browser.
MAX_FRAMES, MAX_TOTAL_MEGAPIXELS = 1000, 1000


class Picture(NamedTuple):
    frame: Frame
    areas: list[ScanArea]


def read_pictures(source: Source, layout: GivenLayout) -> list[Picture]:
    """Reads every frame with its panes."""
    frames = read_frames_with_panes(partial(read_within_limits, source), layout)
    return [Picture(*each) for each in frames]


def read_within_limits(source: Source) -> Iterator[Frame]:
    """Yields the frames of a source that the page can hold."""
    for frame in read_source(source):
        require_within_limits(frame.count, frame.count * frame.grey.size)
        yield frame


def require_within_limits(frames: int, pixels: int) -> None:
    if frames > MAX_FRAMES or pixels > MAX_TOTAL_MEGAPIXELS * 1_000_000:
        raise UserError(
            f"the page takes up to {MAX_FRAMES} frames and {MAX_TOTAL_MEGAPIXELS} megapixels "
            "a file; use thyroseg predict"
        )


def encode_frame(frame: Frame) -> bytes:
    """Gives the whole frame as a PNG, in colour where the file has it."""
    pixels = frame.grey if frame.colour is None else cv2.cvtColor(frame.colour, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()

"""One scan area for all of a loop's frames. Found anew in each, it would jump with the tissue."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from thyroseg.scans.area import ScanArea
from thyroseg.scans.colour import overlaid_panes
from thyroseg.scans.frame import Frame
from thyroseg.scans.panes import find_panes

SAMPLED_FRAMES = 6
FAINTEST_ECHO = 8
Reader = Callable[[int | None], Iterator[Frame]]
"""Gives a source's frames: all of them for None, or a sample of at most so many."""


def frames_with_panes(read: Reader) -> Iterator[tuple[Frame, list[ScanArea]]]:
    sample = list(read(SAMPLED_FRAMES))
    shared, shapes = _usual_panes(sample), {frame.grey.shape for frame in sample}
    for frame in sample if len(sample) == sample[0].count else read(None):
        if frame.count == 1:
            yield frame, shared
        elif shared and shapes == {frame.grey.shape}:
            yield frame, shared if any(_shows_echoes(frame, pane) for pane in shared) else []
        else:  # A TIFF's pages may differ in size, and a sample may hold blank frames alone.
            yield frame, find_panes(frame.grey, frame.views)


def _usual_panes(sample: Sequence[Frame]) -> list[ScanArea]:
    """Those of the frame that shows most tissue, among the frames with the usual number."""
    found = [(frame, find_panes(frame.grey, frame.views)) for frame in sample]
    if len(found) == 1:
        return found[0][1]
    votes = Counter(len(panes) for _, panes in found)

    def rank(frame: Frame, panes: list[ScanArea]) -> tuple[bool, bool, int, int]:
        # Colour passes for tissue, and the edge of its box for a seam.
        is_plain = not any(overlaid_panes(frame, panes))
        return bool(panes), is_plain, votes[len(panes)], sum(pane.box.area for pane in panes)

    return max(found, key=lambda each: rank(*each))[1]


def _shows_echoes(frame: Frame, pane: ScanArea) -> bool:
    return bool(np.ptp(pane.box.of(frame.grey)[::4, ::4]) >= FAINTEST_ECHO)

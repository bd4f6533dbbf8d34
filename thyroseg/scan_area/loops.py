"""Parts a loop into shots, and finds one scan area for each.

A shot is the frames between two cuts. Found anew in each frame, its area would jump about.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.colour import find_overlaid_panes
from thyroseg.scan_area.cuts import Screen
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame

# The search is slow, and a few frames spread over a loop are enough to find its area.
SAMPLED_FRAMES = 6
# Grey levels. A pane that spans fewer is blank but for video's noise.
FAINTEST_ECHO = 8
# A larger loop is decoded twice, and not held in memory.
MOST_BYTES_HELD = 48_000_000
# Pixels by which the found edges of one picture differ from frame to frame.
SAME_EDGE = 8


class Sample(NamedTuple):
    """The panes that were found in one frame."""

    panes: list[ScanArea]
    shape: tuple[int, ...]
    is_plain: bool
    """False where there is colour, which passes for tissue, and the edge of its box for a seam."""

    def has_layout_of(self, other: Sample) -> bool:
        """Leaves out the depth, since a probe in the air shows only the top of its picture."""
        ours, theirs = ([pane.box[:3] for pane in each.panes] for each in (self, other))
        is_alike = self.shape == other.shape and len(ours) == len(theirs)
        return is_alike and np.allclose(ours, theirs, rtol=0, atol=SAME_EDGE)


@dataclass
class Shot:
    first: int
    last: int
    opening: Sample
    samples: list[Sample] = field(default_factory=list)


def read_frames_with_panes(
    read: Callable[[], Iterator[Frame]], layout: GivenLayout | None = None
) -> Iterator[tuple[Frame, list[ScanArea]]]:
    """Yields each frame, with its shot's number set, and its panes. A long loop is read twice."""
    layout, frames = layout or GivenLayout(), read()
    first = next(frames)
    if first.count == 1:
        for frame in chain([first], frames):
            yield replace(frame, shot=frame.number), layout.find_panes(frame)
        return
    frames = chain([first], frames)
    is_short = first.count * first.grey.size * (1 if first.colour is None else 4) <= MOST_BYTES_HELD
    held = list(frames) if is_short else None
    shots = _find_shots(held or frames, layout)
    samples = [sample for shot in shots for sample in shot.samples]
    number, panes = 0, list[ScanArea]()
    for frame in held or read():
        if shots and frame.number == shots[0].first:
            number, panes = number + 1, _choose_panes(shots.popleft(), samples)
        is_shown = not frame.is_damaged and any(_shows_echoes(frame, pane) for pane in panes)
        yield replace(frame, shot=number), panes if is_shown else []


def _find_shots(frames: Iterable[Frame], layout: GivenLayout) -> deque[Shot]:
    def take_sample(frame: Frame) -> Sample:
        panes = layout.find_panes(frame)
        return Sample(panes, frame.grey.shape, not any(find_overlaid_panes(frame, panes)))

    shots, boxes, before = deque[Shot](), list[Box](), None
    for frame in (each for each in frames if not each.is_damaged):
        screen = Screen.of(frame.grey, boxes)
        if not before or screen.is_cut_from(before):
            shots.append(Shot(frame.number, frame.number, take_sample(frame)))
            boxes = [pane.box for pane in shots[-1].opening.panes]
            screen = Screen.of(frame.grey, boxes)
        shot, before = shots[-1], screen
        shot.last = frame.number
        if _is_sampled(frame):
            shot.samples.append(shot.opening if shot.first == shot.last else take_sample(frame))
    return shots


def _is_sampled(frame: Frame) -> bool:
    """Picks frames that lie evenly over the loop."""
    places = range(1, 2 * SAMPLED_FRAMES, 2)
    return frame.number - 1 in (place * frame.count // (2 * SAMPLED_FRAMES) for place in places)


def _choose_panes(shot: Shot, of_the_loop: Sequence[Sample]) -> list[ScanArea]:
    """Chooses a shot's panes. One frame alone is a still in a stack, and gets a still's."""
    if shot.first == shot.last:
        return shot.opening.panes
    own = _choose_sample(shot.samples or [shot.opening])
    return _choose_sample([own, *filter(own.has_layout_of, of_the_loop)]).panes


def _choose_sample(samples: Sequence[Sample]) -> Sample:
    """Takes the one that shows most tissue, among those with the usual number of panes."""
    votes = Counter(len(sample.panes) for sample in samples)

    def rank(sample: Sample) -> tuple[bool, bool, int, int]:
        panes = sample.panes
        return bool(panes), sample.is_plain, votes[len(panes)], sum(p.box.area for p in panes)

    return max(samples, key=rank)


def _shows_echoes(frame: Frame, pane: ScanArea) -> bool:
    return bool(np.ptp(pane.box.of(frame.grey)[::4, ::4]) >= FAINTEST_ECHO)

"""Runs the network on as few of a loop's frames as will do, and fills in the frames between.

A look is a frame that the network has seen. Looks are spaced by how much the picture has changed,
and not by time, so a faster scanner or a slower hand gives more frames and the same looks.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.common.threads import in_threads
from thyroseg.inference.frame_prediction import FramePrediction, outline_from_maps, run_network
from thyroseg.inference.motion import SAME_NODULE, Motion, measure_overlap
from thyroseg.scan_area.cuts import View

# The next look comes when a pane's likeness to the last falls under this,
LEAST_LIKENESS = 0.85
# or when one spot has changed by this many times the picture's contrast,
MOST_CHANGE = 1.5
# or after this many frames, which are held in memory until then.
MOST_FRAMES = 16


class Step(NamedTuple):
    """A look, and the frames between it and the look before."""

    between: list[FramePrediction]
    look: FramePrediction
    motions: Sequence[Motion] = ()
    """Of each pane since the look before, unless there was none in this view."""


@dataclass(eq=False)
class Seen:
    """A frame that the network can be asked about, from any thread, and runs on once."""

    frame: FramePrediction
    views: list[View]
    _outlined: FramePrediction | None = None
    _running: threading.Lock = field(default_factory=threading.Lock)

    def look(self, model: Model) -> FramePrediction:
        with self._running:
            self._outlined = self._outlined or run_network(self.frame, model)
            return self._outlined

    def continues(self, earlier: Seen) -> bool:
        return (self.frame.shot, self.frame.panes) == (earlier.frame.shot, earlier.frame.panes)

    def has_changed_from(self, earlier: Seen) -> bool:
        return any(
            ours.likeness(theirs) < LEAST_LIKENESS
            or np.abs(ours.cells - theirs.cells).max() > MOST_CHANGE * theirs.cells.std()
            for ours, theirs in zip(self.views, earlier.views, strict=True)
        )

    def distance_to(self, other: Seen) -> float:
        pairs = zip(self.views, other.views, strict=True)
        return sum(float(np.linalg.norm(ours.cells - theirs.cells)) for ours, theirs in pairs)


def outline_frames(frames: Iterable[FramePrediction], model: Model) -> Iterator[Step]:
    """Outlines each of the frames, which come without outlines, on all cores."""
    spans = _split_at_looks(frames)
    for steps in in_threads(lambda span: _outline_span(span, model), spans, queued=2):
        yield from steps


def _split_at_looks(frames: Iterable[FramePrediction]) -> Iterator[list[Seen]]:
    """Yields the frames from one look to the next, both included, or a view's first look alone."""
    span: list[Seen] = []
    for frame in frames:
        panes = frame.panes if frame.count > 1 else ()
        seen = Seen(frame, [View.of(pane.box.of(frame.grey)) for pane in panes])
        if span and seen.continues(span[0]):
            span.append(seen)
            if len(span) > MOST_FRAMES or seen.has_changed_from(span[0]):
                yield span
                span = [seen]
            continue
        if len(span) > 1:
            yield span
        yield [seen]
        span = [seen]
    if len(span) > 1:
        yield span


def _outline_span(span: list[Seen], model: Model) -> list[Step]:
    # Its own look comes first, since another thread is at work on the one before.
    last = span[-1].look(model)
    if len(span) == 1:
        return [Step([], last)]
    motions = _estimate_motions(span[0], span[-1])
    if len(span) == 2 or _agree(span[0].look(model), last, motions):
        return [_fill_in(span, motions, model)]
    # A nodule has come or gone, so a look between the two says whether it is more than a flicker.
    ends = pairwise([0, (len(span) - 1) // 2, len(span) - 1])
    halves = [span[start : stop + 1] for start, stop in ends]
    return [_fill_in(half, _estimate_motions(half[0], half[-1]), model) for half in halves]


def _estimate_motions(earlier: Seen, later: Seen) -> list[Motion]:
    panes = zip(later.frame.panes, earlier.views, later.views, strict=True)
    return [Motion(pane.box, before, after) for pane, before, after in panes]


def _agree(earlier: FramePrediction, later: FramePrediction, motions: Sequence[Motion]) -> bool:
    """Tells whether each nodule of either look is in the other too."""
    if len(earlier.found) != len(later.found):
        return False
    moved = [motions[nodule.pane - 1].move(nodule) for nodule in earlier.found]
    return all(
        any(measure_overlap(old, new) >= SAME_NODULE for new in later.found) for old in moved
    )


def _fill_in(span: list[Seen], motions: Sequence[Motion], model: Model) -> Step:
    """Blends the two looks' probabilities, each by how like it the frame between them is."""
    first, *between, last = span
    before, after, filled = first.look(model), last.look(model), []
    for seen in between:
        from_first, from_last = seen.distance_to(first), seen.distance_to(last)
        share = from_first / (from_first + from_last) if from_first else 0
        maps = [old.blend(new, share) for old, new in zip(before.maps, after.maps, strict=True)]
        filled.append(outline_from_maps(seen.frame, maps, model, is_interpolated=True))
    return Step(filled, after, motions)

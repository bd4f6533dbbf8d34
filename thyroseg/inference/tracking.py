"""Follows each nodule from frame to frame, and gives it a lesion's number."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.scans.likeness import show_one_view

F = TypeVar("F", bound=FrameOutlines)
LONGEST_GAP = 10
"""In frames. A nodule that is lost for longer comes back as another lesion."""
LEAST_OVERLAP = 0.3
"""Of the smaller of two outlines."""
WITNESSES = 2
"""A flicker is judged by this many frames on each side."""


@dataclass(eq=False)
class Track:
    pieces: list[Nodule] = field(default_factory=list)
    """In the frame that it was last seen in. A model may outline one nodule as two."""
    last_seen: int = 0
    frames_seen: int = 0
    number: int = 0

    def match(self, nodule: Nodule) -> float:
        """IoU, or 0 where they share too little to be one lesion."""
        own = [piece for piece in self.pieces if piece.pane == nodule.pane]
        shared, area = sum(map(nodule.shared_area, own)), sum(piece.area for piece in own)
        is_enough = own and shared >= LEAST_OVERLAP * min(area, nodule.area)
        return shared / (area + nodule.area - shared) if is_enough else 0

    def add(self, nodule: Nodule, frame: int) -> None:
        if self.last_seen != frame:
            self.pieces, self.last_seen, self.frames_seen = [], frame, self.frames_seen + 1
        self.pieces.append(nodule)


def followed(
    frames: Iterable[F], is_flicker: Callable[[F, Nodule, Sequence[F]], bool] | None = None
) -> Iterator[F]:
    """It holds back a few frames, to see whether a new nodule comes again.

    `is_flicker` is asked about each one that does not, and is given the frames around it.
    """
    numbers = itertools.count(1)
    waiting: deque[tuple[F, list[Track]]] = deque()
    earlier: deque[F] = deque(maxlen=WITNESSES)

    def settled() -> F:
        frame, tracks = waiting.popleft()
        around = [*earlier, *(later for later, _ in itertools.islice(waiting, WITNESSES))]
        earlier.append(frame)
        kept = []
        for nodule, track in zip(frame.found, tracks, strict=True):
            if track.frames_seen > 1 or not (is_flicker and is_flicker(frame, nodule, around)):
                track.number = track.number or next(numbers)
                kept.append(replace(nodule, lesion=track.number))
        return frame.with_nodules(kept)

    for linked in _linked(frames):
        waiting.append(linked)
        if len(waiting) > LONGEST_GAP + 1:
            yield settled()
    while waiting:
        yield settled()


def is_unseen_in_the_same_view(
    frame: FramePrediction, nodule: Nodule, around: Sequence[FramePrediction]
) -> bool:
    """A stack of unrelated scans has each nodule once, and must lose none."""
    index, area = nodule.pane - 1, frame.areas[nodule.pane - 1]
    witnesses = (
        other.shape == frame.shape
        and len(other.panes) == len(frame.panes)
        and other.panes[index].is_measured
        and show_one_view(frame.grey, other.grey, area)
        for other in around
    )
    return sum(witnesses) >= WITNESSES


def _linked(frames: Iterable[F]) -> Iterator[tuple[F, list[Track]]]:
    """Each frame, with the track of each of its nodules."""
    active: list[Track] = []
    for frame in frames:
        active = [each for each in active if frame.number - each.last_seen <= LONGEST_GAP + 1]
        tracks = [_best_match(active, nodule) or Track() for nodule in frame.found]
        for nodule, track in zip(frame.found, tracks, strict=True):
            track.add(nodule, frame.number)
        active += [track for track in tracks if track not in active]
        yield frame, tracks


def _best_match(tracks: list[Track], nodule: Nodule) -> Track | None:
    matches = {track: track.match(nodule) for track in tracks}
    return max(filter(matches.get, matches), key=matches.__getitem__, default=None)

"""Follows each nodule from look to look, leaves out flickers, and numbers the lesions."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.looks import Step
from thyroseg.inference.motion import SAME_NODULE, measure_overlap
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines

LONGEST_GAP = 4
"""In looks. A nodule that is lost for longer comes back as another lesion."""
LEAST_EVIDENCE = 1.55
"""A lesion's confidences add up to this: two firm looks, or three faint ones."""
WITNESSES = 2
"""With less evidence it is a flicker, but only if so many looks at the same shot lack it."""
NEARBY_FRAMES = 10
"""A user's new outline joins a lesion that it overlaps within so many frames."""


@dataclass(eq=False)
class Track:
    latest: Nodule
    moved: Nodule
    """That outline, moved along with the tissue since."""
    misses: int
    """Looks at its shot that lack it."""
    evidence: float = 0
    gap: int = 0
    has_ended: bool = False
    number: int = 0

    def measure_overlap(self, nodule: Nodule) -> float:
        """Measures how well a nodule fits. After a gap, its last place counts too."""
        places = (self.moved, self.latest) if self.gap else (self.moved,)
        return max(measure_overlap(nodule, place) for place in places)

    @property
    def is_settled(self) -> bool:
        return self.has_ended or self.evidence >= LEAST_EVIDENCE

    @property
    def is_lesion(self) -> bool:
        return self.evidence >= LEAST_EVIDENCE or self.misses < WITNESSES


def track_lesions(steps: Iterable[Step]) -> Iterator[FramePrediction]:
    """Yields each frame once it is known which of its outlines are lesions."""
    numbers, earlier = itertools.count(1), list[tuple[Nodule, Track]]()

    def number(frame: FramePrediction, tracks: Sequence[Track | None]) -> FramePrediction:
        kept = []
        for nodule, track in zip(frame.found, tracks, strict=True):
            if track and track.is_lesion:
                track.number = track.number or next(numbers)
                kept.append(replace(nodule, lesion=track.number))
        return frame.with_nodules(kept)

    for step, tracks in _wait_until_settled(_link(steps)):
        own = list(zip(step.look.found, tracks, strict=True))
        for frame in step.between:
            yield number(frame, [_find_nearest(each, [*earlier, *own]) for each in frame.found])
        yield number(step.look, tracks)
        earlier = own


def number_corrected[F: FrameOutlines](frames: Sequence[F]) -> list[F]:
    """Gives a lesion to each outline that a user has drawn, and closes any gap in the numbers."""
    unused, numbers = itertools.count(-1, -1), dict[int | None, int]()
    frames = list(frames)
    for index, frame in enumerate(frames):
        nearby = frames[max(index - NEARBY_FRAMES, 0) : index + NEARBY_FRAMES + 1]
        others = (other for other in nearby if other.shot == frame.shot and other is not frame)
        known = [(each, each.lesion) for other in others for each in other.found if each.lesion]
        frames[index] = frame.with_nodules(
            replace(each, lesion=each.lesion or _find_nearest(each, known) or next(unused))
            for each in frame.found
        )
    return [
        frame.with_nodules(
            replace(each, lesion=numbers.setdefault(each.lesion, len(numbers) + 1))
            for each in frame.found
        )
        for frame in frames
    ]


def _link(steps: Iterable[Step]) -> Iterator[tuple[Step, list[Track]]]:
    """Yields each step, with the track of each nodule in its look."""
    active, shot, looks = list[Track](), 0, 0
    for step in steps:
        look = step.look
        if look.shot != shot:
            for track in active:
                track.has_ended = True
            active, shot, looks = [], look.shot, 0
        for track in active if step.motions else ():
            track.moved = step.motions[track.moved.pane - 1].move(track.moved)
        matches = _match(look.found, active)
        tracks = [matches.get(each) or Track(each, each, misses=looks) for each in look.found]
        for nodule, track in zip(look.found, tracks, strict=True):
            track.latest, track.moved, track.gap = nodule, nodule, 0
            track.evidence += nodule.confidence or 0
        # A frame that is damaged, blank or under colour is no witness that a nodule is absent.
        was_measured = any(pane.is_measured for pane in look.panes)
        for track in (track for track in active if track not in tracks):
            track.gap, track.misses = track.gap + 1, track.misses + was_measured
            track.has_ended = track.gap > LONGEST_GAP
        active = [track for track in dict.fromkeys([*active, *tracks]) if not track.has_ended]
        looks += was_measured
        yield step, tracks


def _match(nodules: Sequence[Nodule], tracks: Sequence[Track]) -> dict[Nodule, Track]:
    """Pairs them one to one, the best overlap first, so that two nodules never share a lesion."""
    overlaps = {
        (nodule, track): track.measure_overlap(nodule)
        for nodule, track in itertools.product(nodules, tracks)
    }
    matches: dict[Nodule, Track] = {}
    for (nodule, track), overlap in sorted(overlaps.items(), key=lambda each: -each[1]):
        if overlap >= SAME_NODULE and nodule not in matches and track not in matches.values():
            matches[nodule] = track
    return matches


def _wait_until_settled(
    linked: Iterable[tuple[Step, list[Track]]],
) -> Iterator[tuple[Step, list[Track]]]:
    waiting: deque[tuple[Step, list[Track]]] = deque()
    for each in linked:
        waiting.append(each)
        while waiting and all(track.is_settled for track in waiting[0][1]):
            yield waiting.popleft()
    yield from waiting


def _find_nearest[T](nodule: Nodule, others: Iterable[tuple[Nodule, T]]) -> T | None:
    """Gives what goes with the outline that overlaps it best, if any does."""
    overlaps = [(measure_overlap(nodule, other), value) for other, value in others]
    overlap, value = max(overlaps, key=lambda each: each[0], default=(0, None))
    return value if overlap else None

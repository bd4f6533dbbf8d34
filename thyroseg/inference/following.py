"""Carries a user's boxes through a clip, and outlines the nodule in each frame that they reach.

Between two boxes, a box moves with the tissue. Beyond the last, it goes on while the nodule shows.
The figures here were chosen on real sweeps, with `benchmarks/prompted_sweeps.py`.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from thyroseg.bundle.model import Model, load_model
from thyroseg.common.threads import in_threads
from thyroseg.inference.corrections import outline_box
from thyroseg.inference.motion import Motion
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.scan_area.cropping import SMALLEST_SIDE, cut_out, widen_to_window
from thyroseg.scan_area.cuts import View
from thyroseg.scans.box import Box

# A nodule is round, so its section shrinks slowly at first, and fast near its end.
ROUNDNESS = 1.6
# A box with this many times the area of every other is the nodule's middle, and not an end.
MIDDLE = 2
# Beyond the boxes, each frame's box moves this far toward its outline, and then shrinks a little.
PULL, SHRINKING = 0.5, 0.99
# A frame's evidence is its likeness to the boxed frame plus the unaided model's belief, each up to
# 1. The nodule ends where the evidence over this level adds up to most,
EVEN_EVIDENCE = 0.85
# and the search stops once that sum has fallen by this much.
MOST_DOUBT = 1
# The belief is relative to that in the boxed frame, unless the model hardly saw the nodule there.
FAINTEST_BELIEF = 0.1
CELLS = 16


class Clip:
    """One pane of a clip's frames, with the model that outlines a box in them."""

    def __init__(
        self, frames: Sequence[FrameOutlines], greys: Sequence[np.ndarray], pane: Box, model: Model
    ) -> None:
        self.frames, self.greys, self.pane, self.model = frames, greys, pane, model
        self._view = cache(lambda number: View.of(cut_out(greys[number - 1], pane)))

    def follow(self, boxes: Mapping[int, Box]) -> dict[int, Nodule]:
        """Outlines the nodule in the frames other than those of the boxes, by their numbers."""
        numbers = sorted(boxes)
        spans = in_threads(lambda ends: self._bridge(boxes, *ends), pairwise(numbers))
        between = {number: sides for span in spans for number, sides in span.items()}
        outlines = in_threads(lambda each: self._outline(*each), between.items())
        found = {number: own for number, own in zip(between, outlines, strict=True) if own}
        open_ends = [
            (number, boxes[number], step)
            for number, step in ((numbers[0], -1), (numbers[-1], 1))
            if all(boxes[number].area >= MIDDLE * boxes[n].area for n in numbers if n != number)
        ]
        for beyond in in_threads(lambda end: self._go_on(*end), open_ends):
            found |= beyond
        return found

    def _bridge(self, boxes: Mapping[int, Box], first: int, last: int) -> dict[int, np.ndarray]:
        """Gives a box for each frame between two, along the tissue's path from one to the other."""
        start, end = np.array(boxes[first], float), np.array(boxes[last], float)
        shares = np.linspace(0, 1, last - first + 1)[:, None]
        straight = start + shares * (end - start)
        steps = [self._shift(n, n + 1, straight[n - first]) for n in range(first, last)]
        path = np.cumsum([np.zeros(2), *steps], axis=0)
        centres = (straight[:, :2] + straight[:, 2:]) / 2 + path - shares * path[-1]
        is_shrinking = boxes[first].area > boxes[last].area
        shares = shares**ROUNDNESS if is_shrinking else 1 - (1 - shares) ** ROUNDNESS
        sizes = _measure(start) + shares * (_measure(end) - _measure(start))
        sides = np.hstack([centres - sizes / 2, centres + sizes / 2])
        return dict(zip(range(first + 1, last), sides[1:-1], strict=True))

    def _go_on(self, number: int, box: Box, step: int) -> dict[int, Nodule]:
        """Follows the nodule from a box, forward or back, for as long as the frames show it."""
        if not (start := self._outline(number, np.array(box))):
            return {}
        look = self._sample_look(number, box)
        belief = max(self._measure_belief(number, start), FAINTEST_BELIEF)
        seen, kept, total, best = {}, {}, 0.0, 0.0
        for later, sides, nodule in self._walk(number, start, step):
            seen[later] = nodule
            likeness = float(look @ self._sample_look(later, _round(sides)))
            total += likeness + min(self._measure_belief(later, nodule) / belief, 1) - EVEN_EVIDENCE
            if total > best:
                best, kept = total, dict(seen)
            if total < best - MOST_DOUBT:
                break
        return kept

    def _walk(
        self, number: int, start: Nodule, step: int
    ) -> Iterator[tuple[int, np.ndarray, Nodule]]:
        """Yields each further frame's number, box and outline, up to a cut or a frame without."""
        sides = np.array(start.box, float)
        for later in range(number + step, len(self.frames) + 1 if step > 0 else 0, step):
            centre = (sides[:2] + sides[2:]) / 2 + self._shift(later - step, later, sides)
            half = SHRINKING * _measure(sides) / 2
            sides = np.r_[centre - half, centre + half]
            is_cut = self.frames[later - 1].shot != self.frames[number - 1].shot
            if is_cut or not (nodule := self._outline(later, sides)):
                return
            yield later, sides, nodule
            sides = sides + PULL * (nodule.box - sides)

    def _outline(self, number: int, sides: np.ndarray) -> Nodule | None:
        """Gives None where the box has left the tissue, or colour covers it."""
        frame, box = self.frames[number - 1], _round(sides)
        is_shown = any(pane.is_measured and pane.box.has_point(*box.centre) for pane in frame.panes)
        if not is_shown or min(box.width, box.height) < SMALLEST_SIDE:
            return None
        return outline_box(frame, self.greys[number - 1], self.model, box)[0]

    def _shift(self, number: int, other: int, sides: np.ndarray) -> np.ndarray:
        return Motion(self.pane, self._view(number), self._view(other)).measure_shift(sides)

    def _sample_look(self, number: int, box: Box) -> np.ndarray:
        """Gives the box and its surroundings as a unit vector, whatever their gain."""
        window = cut_out(self.greys[number - 1], widen_to_window(box)).astype(np.float32)
        cells = cv2.resize(window, (CELLS, CELLS), interpolation=cv2.INTER_AREA).ravel()
        cells = cells - cells.mean()
        return np.asarray(cells / (np.linalg.norm(cells) or 1))

    def _measure_belief(self, number: int, nodule: Nodule) -> float:
        """Gives the unaided model's mean probability within an outline."""
        pane = self.frames[number - 1].panes[nodule.pane - 1].box
        probability = _load_unaided_model().map(self.greys[number - 1], pane).on_frame
        return float(nodule.box.of(probability)[nodule.mask].mean())


@cache
def _load_unaided_model() -> Model:
    return load_model("fast")


def _measure(sides: np.ndarray) -> np.ndarray:
    return np.asarray(sides[2:] - sides[:2])


def _round(sides: np.ndarray) -> Box:
    return Box(*np.rint(sides).astype(int).tolist())

"""A user's changes to a frame's outlines. Each leaves nodules that do not touch one another."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.inference.nodule import Nodule, split_into_nodules
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.scan_area.colour import OVERLAID
from thyroseg.scan_area.grid import ProbabilityMap
from thyroseg.scans.box import Box
from thyroseg.scans.shapes import find_outlines, square

# Of the smaller of two outlines. With more in common, the new one is meant to replace the old.
SAME_NODULE = 0.3
# Of a pane. The eraser leaves no piece smaller than the models' own smallest.
CRUMB = 0.001
# A ring is closed across a gap of up to this share of its width.
WIDEST_GAP = 0.5


def require_outline(
    frame: FrameOutlines, grey: np.ndarray, model: Model, box: Box
) -> tuple[Nodule, ProbabilityMap]:
    """Gives the nodule in a box that the user has drawn, or says that there is none."""
    new, probabilities = outline_box(frame, grey, model, box)
    if not new:
        raise UserError("the model finds no outline in that box")
    return replace(new, corrected="box", drawn=box), probabilities


def outline_box(
    frame: FrameOutlines, grey: np.ndarray, model: Model, box: Box
) -> tuple[Nodule | None, ProbabilityMap]:
    """Gives the nodule that the model finds in a box, within the nearest pane."""
    pane = _find_nearest_pane(frame, *box.centre)
    result = model.cut(probabilities := model.map(grey, box))
    inside = _clip_to_pane(frame, pane, result.mask)
    pieces = split_into_nodules(inside, pane, model.name, result.probability)
    return max(pieces, key=lambda nodule: nodule.area, default=None), probabilities


def add_nodule[F: FrameOutlines](frame: F, new: Nodule) -> F:
    """Adds an outline in place of any that it mostly covers, and keeps it clear of the others."""
    kept = [old for old in frame.found if not is_same_nodule(old, new)]
    if not kept:
        return frame.with_nodules([new])
    clear = _keep_clear_of(frame, kept, frame.painted([new]))
    pieces = sorted(split_into_nodules(clear, new.pane, new.model), key=lambda each: each.area)
    return frame.with_nodules([*kept, *(replace(new, box=e.box, mask=e.mask) for e in pieces[-1:])])


def is_same_nodule(old: Nodule, new: Nodule) -> bool:
    return old.shared_area(new) >= SAME_NODULE * min(old.area, new.area)


def apply_brush[F: FrameOutlines](
    frame: F, points: Sequence[tuple[int, int]], radius: int, erases: bool
) -> F:
    """Paints or erases a stroke. Paint joins the outlines that it touches, and fills a ring."""
    pane = _find_nearest_pane(frame, *points[0])
    line, is_ring = np.array([points[0], *points], np.int32), not erases and _is_a_ring(points)
    drawn = cv2.polylines(np.zeros(frame.shape, np.uint8), [line], is_ring, (1,), 2 * radius)
    stroke = _clip_to_pane(frame, pane, drawn.view(bool))
    reach = stroke if erases else _widen(stroke)
    touched = [old for old in frame.found if (old.box.of(reach) & old.mask).any()]
    touched = [old for old in touched if old.pane == pane]
    before = frame.painted(touched)
    old_holes = _fill_holes(before) & ~before
    after = before & ~stroke if erases else (_fill_holes(before | stroke) & ~old_holes) | stroke
    # A filled ring takes in the outlines that lie inside it.
    kept = [
        old for old in frame.found if old not in touched and not old.box.of(after)[old.mask].any()
    ]
    if np.array_equal(after, before):
        return frame
    pieces = split_into_nodules(
        _keep_clear_of(frame, kept, after), pane, frame.model, corrected="brush"
    )
    crumb = CRUMB * frame.panes[pane - 1].box.area if erases else 0
    pieces = sorted((e for e in pieces if e.area >= crumb), key=lambda piece: -piece.area)
    if not pieces:
        return _note_deletion(frame, pane).with_nodules(kept)
    # The largest piece goes on as the lesion that was there.
    pieces[0] = replace(pieces[0], lesion=touched[0].lesion if len(touched) == 1 else None)
    return frame.with_nodules([*kept, *pieces])


def delete_lesion[F: FrameOutlines](frame: F, lesion: int) -> F:
    """Deletes that lesion's outlines in one frame, if it has any."""
    for gone in [nodule for nodule in frame.found if nodule.lesion == lesion]:
        frame = _note_deletion(frame, gone.pane).with_nodules(
            n for n in frame.found if n is not gone
        )
    return frame


def _is_a_ring(points: Sequence[tuple[int, int]]) -> bool:
    """Tells whether a stroke goes round something, and ends near where it began."""
    line = np.array(points, np.int32)
    width = math.sqrt(cv2.contourArea(line))
    return width > 0 and math.dist(points[0], points[-1]) <= WIDEST_GAP * width


def _find_nearest_pane(frame: FrameOutlines, x: float, y: float) -> int:
    """Gives the number of the pane that is nearest to the point."""

    def distance(number: int) -> float:
        left, top, right, bottom = frame.panes[number - 1].box
        return math.hypot(max(left - x, x + 1 - right, 0), max(top - y, y + 1 - bottom, 0))

    if not frame.panes:
        raise UserError("no scan was found in this frame")
    number = min(range(1, len(frame.panes) + 1), key=distance)
    if not frame.panes[number - 1].is_measured:
        raise UserError(f"nothing is measured where {OVERLAID}")
    return number


def _clip_to_pane(frame: FrameOutlines, pane: int, mask: np.ndarray) -> np.ndarray:
    box, inside = frame.panes[pane - 1].box, np.zeros_like(mask)
    box.of(inside)[:] = box.of(mask)
    return inside


def _keep_clear_of(frame: FrameOutlines, others: list[Nodule], mask: np.ndarray) -> np.ndarray:
    """Leaves a gap to the other nodules. In a mask's file, two that touched would be one."""
    return mask & ~_widen(frame.painted(others)) if others else mask


def _widen(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(3)).view(bool)


def _fill_holes(mask: np.ndarray) -> np.ndarray:
    filled = np.zeros(mask.shape, np.uint8)
    return cv2.drawContours(filled, find_outlines(mask), -1, (1,), cv2.FILLED).view(bool)


def _note_deletion[F: FrameOutlines](frame: F, number: int) -> F:
    panes = list(frame.panes)
    panes[number - 1] = panes[number - 1]._replace(has_deletion=True)
    return replace(frame, panes=tuple(panes))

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


def add_boxed_nodule[F: FrameOutlines](
    frame: F, grey: np.ndarray, model: Model, box: Box
) -> tuple[F, ProbabilityMap]:
    """Adds the nodule that the model finds in a box, in place of any that it mostly covers."""
    pane = _find_nearest_pane(frame, *box.centre)
    result = model.cut(probabilities := model.map(grey, box))
    drawn = _clip_to_pane(frame, pane, result.mask)
    if not drawn.any():
        raise UserError("the model finds no outline in that box")
    new = max(split_into_nodules(drawn, pane, model.name), key=lambda nodule: nodule.area)
    kept = [old for old in frame.found if not _is_same_nodule(old, new)]
    pieces = split_into_nodules(
        _keep_clear_of(frame, kept, drawn), pane, model.name, result.probability, "box"
    )
    largest = sorted(pieces, key=lambda nodule: nodule.area)[-1:]
    return frame.with_nodules([*kept, *largest]), probabilities


def apply_brush[F: FrameOutlines](
    frame: F, points: Sequence[tuple[int, int]], radius: int, erases: bool
) -> F:
    """Paints or erases a stroke. Paint joins the outlines that it touches."""
    pane = _find_nearest_pane(frame, *points[0])
    line = np.array([points[0], *points], np.int32)
    drawn = cv2.polylines(np.zeros(frame.shape, np.uint8), [line], False, (1,), 2 * radius)
    stroke = _clip_to_pane(frame, pane, drawn.view(bool))
    reach = stroke if erases else _widen(stroke)
    touched = [old for old in frame.found if (old.box.of(reach) & old.mask).any()]
    touched = [old for old in touched if old.pane == pane]
    before = frame.painted(touched)
    after = _fill_holes(before & ~stroke if erases else before | stroke)
    # A filled ring takes in the outlines that lie inside it.
    kept = [
        old for old in frame.found if old not in touched and not old.box.of(after)[old.mask].any()
    ]
    if np.array_equal(after, before):
        return frame
    pieces = split_into_nodules(
        _keep_clear_of(frame, kept, after), pane, frame.model, corrected="brush"
    )
    return (frame if pieces else _note_deletion(frame, pane)).with_nodules([*kept, *pieces])


def delete_nodule[F: FrameOutlines](frame: F, number: int) -> F:
    """Deletes the nodule that has that number in its row."""
    if not 1 <= number <= len(frame.found):
        raise UserError(f"frame {frame.number} has no nodule {number}")
    gone = frame.found[number - 1]
    return _note_deletion(frame, gone.pane).with_nodules(n for n in frame.found if n is not gone)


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


def _is_same_nodule(old: Nodule, new: Nodule) -> bool:
    return old.shared_area(new) >= SAME_NODULE * min(old.area, new.area)


def _keep_clear_of(frame: FrameOutlines, others: list[Nodule], mask: np.ndarray) -> np.ndarray:
    """Leaves a gap to the other nodules. In a mask's file, two that touched would be one."""
    return mask & ~_widen(frame.painted(others)) if others else mask


def _widen(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(3)).view(bool)


def _fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fills any hole. An outline shows none, so the user could not see one."""
    filled = np.zeros(mask.shape, np.uint8)
    return cv2.drawContours(filled, find_outlines(mask), -1, (1,), cv2.FILLED).view(bool)


def _note_deletion[F: FrameOutlines](frame: F, number: int) -> F:
    panes = list(frame.panes)
    panes[number - 1] = panes[number - 1]._replace(has_deletion=True)
    return replace(frame, panes=tuple(panes))

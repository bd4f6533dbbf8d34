"""Splits a frame into its ultrasound pictures: one as a rule, and two in a dual view."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from thyroseg.scan_area.area import (
    ScanArea,
    bound_patches,
    choose_search_step,
    find_patches,
    join_patches,
)
from thyroseg.scan_area.lettering import WIDEST_STROKE, find_panels, find_words
from thyroseg.scan_area.seams import (
    TALL,
    find_level_seam,
    find_upright_seam,
    is_cyst_floor,
    starts_abruptly,
)
from thyroseg.scan_area.tissue import NEAR_BLACK
from thyroseg.scans.box import Box
from thyroseg.scans.shapes import mark_rough

# Pixels. A model could make nothing of a smaller picture.
SMALLEST_PANE = 64
# A share of the largest patch's area. Smaller ones say nothing of where a pane ends.
SMALLEST_PATCH = 0.04
# Grey levels that a column of margin spans, leaving out its darkest and brightest 5%.
EMPTY_SPAN, WITHOUT_TICKS = 4, [5, 95]
# A thumbnail is under half as wide as the main picture, and narrower than this in a usual frame.
WIDEST_THUMBNAIL, USUAL_HEIGHT = 240, 720
# Each cut halves a picture, so this allows more panes than a scanner shows.
MOST_CUTS = 3
# A grey level. Even the darkest quarter of a scanned page is brighter, and that of no scan is.
PAPER, DARKEST_PERCENT = 185, 25
# A form that hides more of the tissue than this leaves nothing to measure.
MOST_HIDDEN = 0.25
# Of a row. With less, it is the margin.
LEAST_ECHOES = 0.05
# JPEG smears a picture's edge over this many rows of the margin.
RINGING_ROWS = 8
# A row with more pixels above this level is a panel's or another picture's, and no far field.
BRIGHT, MOST_BRIGHT = 100, 0.1


def find_panes(grey: np.ndarray, views: Sequence[Box] = ()) -> list[ScanArea]:
    """Finds a frame's scans, from the top left. `views` are the parts that a DICOM file names."""
    panes = [pane for view in views or [Box.covering(grey)] for pane in _search_view(view, grey)]
    panes = [
        pane
        for pane in panes
        if np.percentile(pane.box.of(grey)[::8, ::8], DARKEST_PERCENT) < PAPER
    ]
    panes = [_add_panels(pane, grey) for pane in panes]
    panes = [pane for pane in panes if not _is_behind_a_form(pane, grey)]
    widest = max((pane.box.width for pane in panes), default=0)
    panes = [
        pane for pane in panes if views or pane.box.width >= _find_narrowest_width(widest, grey)
    ]
    return [replace(pane, far_field=_measure_far_field(pane, panes, grey)) for pane in panes]


def _measure_far_field(pane: ScanArea, panes: list[ScanArea], grey: np.ndarray) -> int:
    """Counts the rows to the last faint echo, short of any print, bright picture or other pane."""
    tops = [other.box.top for other in panes if other.box.top >= pane.box.bottom]
    under = pane.box._replace(top=pane.box.bottom, bottom=min(tops, default=len(grey))).of(grey)
    if not under.size:
        return 0
    step = choose_search_step(grey)
    words = find_words(under, np.ones(under.shape, bool), step)
    is_drawn = words.any(1) | ((under > BRIGHT).mean(1) > MOST_BRIGHT)
    clear = int(np.argmax([*is_drawn, True]))
    clear -= WIDEST_STROKE * step if clear < len(under) else 0
    echoes = np.flatnonzero(mark_rough(under).mean(1)[: max(clear, 0)] > LEAST_ECHOES)
    return int(echoes[-1]) + 1 if echoes.size and echoes[-1] >= RINGING_ROWS else 0


def _add_panels(pane: ScanArea, grey: np.ndarray) -> ScanArea:
    panels = find_panels(pane.box.of(grey))
    return replace(pane, panels=tuple(panel.moved(*pane.box[:2]) for panel in panels))


def _is_behind_a_form(pane: ScanArea, grey: np.ndarray) -> bool:
    """Tells whether lit panels hide the pane. A black one may be a shadow with a label on it."""
    panels = [panel.overlap(pane.box) for panel in pane.panels]
    hidden = sum(panel.area for panel in panels if np.median(panel.of(grey)) > NEAR_BLACK)
    return hidden > MOST_HIDDEN * pane.box.area


def _find_narrowest_width(widest: int, grey: np.ndarray) -> float:
    return min(widest / 2, WIDEST_THUMBNAIL * max(len(grey) / USUAL_HEIGHT, 1))


def _search_view(view: Box, frame: np.ndarray, cuts_left: int = MOST_CUTS) -> list[ScanArea]:
    grey = view.of(frame)
    step = choose_search_step(grey)
    patches = find_patches(grey, step)
    if patches and cuts_left and (halves := _cut_in_two(grey, patches, step)):
        sides = [_search_view(half.moved(*view[:2]), frame, cuts_left - 1) for half in halves]
        if all(sides):
            return [*sides[0], *sides[1]]
    area = join_patches(patches, grey, step)
    return [area.moved(*view[:2])] if area else []


def _cut_in_two(grey: np.ndarray, patches: list[np.ndarray], step: int) -> tuple[Box, Box] | None:
    large = [
        p for p in patches if cv2.contourArea(p) > SMALLEST_PATCH * cv2.contourArea(patches[0])
    ]
    boxes = [bound_patches([patch], grey, step) for patch in large]
    extent, whole = Box.around(*boxes), Box.covering(grey)
    if min(extent.width, extent.height) < SMALLEST_PANE:
        return None
    tissue = extent.of(grey)[::step, ::step]

    def seam(find: Callable[[np.ndarray], int | None], start: int, length: int) -> int | None:
        found = find(tissue) if length >= 2 * SMALLEST_PANE else None
        return found and start + found * step

    x = seam(find_upright_seam, extent.left, extent.width)
    sides = (x - extent.left, extent.right - x) if x else ()
    if sides and min(sides) < _find_narrowest_width(max(sides), grey):
        x = None  # It would cut a strip off a scan.
    if x := _find_upright_gap(boxes, grey) or x:
        return whole._replace(right=x), whole._replace(left=x)
    # Empty rows may lie within the upper picture, so here a seam is the surer sign.
    for y in (seam(find_level_seam, extent.top, extent.height), _find_level_gap(boxes, grey)):
        if y and not is_cyst_floor(tissue, (y - extent.top) // step):
            return whole._replace(bottom=y), whole._replace(top=y)
    return None


def _find_upright_gap(boxes: list[Box], grey: np.ndarray) -> int | None:
    """Finds an empty column between two panes. No shadow reaches up through the skin."""
    for left, right in _part_boxes(boxes):
        both = Box.around(left, right)
        gap = both._replace(left=left.right, right=right.left)
        if (column := _find_empty_column(gap.of(grey))) is not None:
            return gap.left + column + 1
    return None


def _find_level_gap(boxes: list[Box], grey: np.ndarray) -> int | None:
    """Finds an empty row between two panes.

    A large cyst can leave rows empty too, so it also takes a tall shape or a second skin.
    """
    # Turned on its side, the frame's rows are columns: left is the top, and width is height.
    turned = [Box(box.top, box.left, box.bottom, box.right) for box in boxes]
    for upper, lower in _part_boxes(turned):
        both = Box.around(upper, lower)
        gap = both._replace(left=upper.right, right=lower.left)
        if (line := _find_empty_column(gap.of(grey.T))) is not None:
            below = lower._replace(left=gap.left + line).of(grey.T).T
            if both.width > TALL * both.height or starts_abruptly(below):
                return gap.left + line + 1
    return None


def _part_boxes(boxes: list[Box]) -> list[tuple[Box, Box]]:
    """Gives each way to part the boxes into those left and those right of some column."""
    ordered = sorted(boxes)
    pairs = [(Box.around(*ordered[:n]), Box.around(*ordered[n:])) for n in range(1, len(boxes))]
    return [
        (left, right)
        for left, right in pairs
        if left.right < right.left and min(left.width, right.width) >= SMALLEST_PANE
    ]


def _find_empty_column(gap: np.ndarray) -> int | None:
    """Finds the last empty column. A few ticks or letters may lie in it."""
    low, high = np.percentile(gap, WITHOUT_TICKS, axis=0)
    empty = np.flatnonzero(high - low <= EMPTY_SPAN)
    return int(empty[-1]) if empty.size else None

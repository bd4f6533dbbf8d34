"""One pass over a folder's pixels, which gives each pane of each frame its row of the manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.ingest.drawing import Drawing, draw_nodules
from thyroseg.ingest.findings import (
    LABELS,
    PROBLEM,
    SIZES_DIFFER,
    UNREADABLE,
    Findings,
    name_setting,
)
from thyroseg.ingest.formats.region import Label, Marks, NoNodule
from thyroseg.ingest.pairs import LabelFile, Pair, leave_labels_out
from thyroseg.ingest.readers import BadPair, FrameLabels, blaming, read_file
from thyroseg.ingest.rows import MASK_DIGITS, PICTURE_DIGITS, Pixels, Scan, Use
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.colour import OVERLAID, find_overlaid_panes
from thyroseg.scan_area.cropping import fill_boxes, find_boxes
from thyroseg.scan_area.likeness import make_signature
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame, UnreadableScan, find_calibration
from thyroseg.scans.masks import refuse_odd_shapes
from thyroseg.scans.paint import Colour, name_shared_grey
from thyroseg.settings.fetch import Choices

# A share of a nodule. An outline may stray over a picture's edge, but not by so much.
MOST_CUT_OFF = 0.2
NO_LABEL = "no label speaks of this frame"
NO_SCAN = "no ultrasound picture was found in it"
UNMARKED = "nobody marked anything in it. If such scans are healthy, say so with " + name_setting(
    "unlabelled", "healthy"
)
CUT_OFF = "its nodule reaches far outside the pane that was found"
UNCLEAR = f"{PROBLEM}it is not clear which label is the nodule"
NO_MARKS = Marks([])


class Survey(NamedTuple):
    """What one file gave."""

    scans: list[Scan]
    unused: Counter[tuple[str, str]]
    colours: set[tuple[int, Colour]]


def survey_pairs(
    root: Path, pairs: list[Pair], choices: Choices, findings: Findings, use: Use | None = None
) -> list[Scan]:
    """Reads every pair, and gives the rows in their order."""

    def attempt(pair: Pair) -> Survey | BadPair | None:
        try:
            return None if pair.left_out else _survey_pair(root, pair, choices, use)
        except BadPair as problem:
            return problem.with_traceback(None)

    scans, colours = [], set()
    results = tracked(in_threads(attempt, pairs), "reading scans", len(pairs))
    for pair, result in zip(pairs, results, strict=True):
        if isinstance(result, Survey):
            scans += result.scans
            colours |= result.colours
            findings.unused_annotations.update(result.unused)
            continue
        if result:
            findings.problems[result.kind] += result.lines
        scans.append(Scan(pair, left_out=pair.left_out or f"{PROBLEM}{result}"))
        leave_labels_out(pair.labels, scans[-1].left_out, findings)
    # Red in one mask and green in the next could pass for one label.
    if cause := name_shared_grey(colours):
        findings.add_problem(LABELS, cause)
    return scans


def _survey_pair(root: Path, pair: Pair, choices: Choices, use: Use | None) -> Survey:
    survey, labels = Survey([], Counter(), set()), FrameLabels(root, pair, choices.labels)
    try:
        for frame, panes in read_frames_with_panes(partial(read_file, root / pair.image)):
            row = Scan(pair, frame.number if frame.count > 1 else None, dicom_patient=frame.patient)
            # A pair without label files gets this far only if the user calls such scans healthy.
            if not (found := labels.read(frame)) and pair.labels:
                survey.scans.append(replace(row, left_out=NO_LABEL))
                continue
            file, marks = found or (LabelFile(None, ""), NO_MARKS)
            with blaming(file, pair, frame):
                drawing = _draw_checked(marks, choices, frame)
            survey.unused.update((file.path, cause) for cause in drawing.unused)
            survey.colours.update(marks.colours)
            row.label_file, row.labels = file.path, _share(marks.labels)
            if not panes:
                survey.scans.append(replace(row, left_out=NO_SCAN, annotations=len(drawing.used)))
            is_healthy = marks.is_empty_mask or choices.unlabelled == "healthy"
            for scan, pixels in _split_into_panes(row, frame, panes, drawing, is_healthy):
                survey.scans.append(scan)
                if use:
                    use(scan, pixels)
    except UnreadableScan as cause:
        raise BadPair(UNREADABLE, f"{pair.image}: {cause}", *labels.list_unreadable()) from None
    if lacking := labels.unread.values():
        lines = (f"{file.path} is for a frame that {pair.image} lacks" for file in lacking)
        raise BadPair(SIZES_DIFFER, *lines)
    return survey


def _draw_checked(marks: Marks, choices: Choices, frame: Frame) -> Drawing:
    if not choices.labels and len({label.kind or label.value for label in marks.labels}) > 1:
        return Drawing(np.zeros(frame.grey.shape, bool), unused=[UNCLEAR] * len(marks.regions))
    drawing = draw_nodules(marks, choices.labels, frame.grey.shape)
    try:
        refuse_odd_shapes(drawing.outlines)
    except UnreadableScan as cause:
        raise NoNodule(cause) from None
    return drawing


def _split_into_panes(
    row: Scan, frame: Frame, panes: list[ScanArea], drawing: Drawing, is_healthy: bool
) -> Iterator[tuple[Scan, Pixels]]:
    """Gives each pane its part of the drawing. `is_healthy` says what an unmarked pane is."""

    def find_pane(box: Box) -> ScanArea:
        return max(panes, key=lambda pane: pane.box.overlap(box).area)

    shape, is_dual = frame.grey.shape, len(panes) > 1
    cut_off = _find_cut_off(drawing, [pane.box for pane in panes]) if panes else []
    for number, (area, is_overlaid) in enumerate(
        zip(panes, find_overlaid_panes(frame, panes), strict=True), start=1
    ):
        grey, outlines = frame.grey, drawing.outlines
        if is_dual:
            grey, outlines = area.box.of(grey), outlines & fill_boxes([area.box], shape)
        boxes = [box for box in drawing.boxes if find_pane(box) is area]
        marked = outlines | fill_boxes(boxes, shape) if boxes else outlines
        calibration = find_calibration(frame.calibration, *area.box.centre)
        scan = replace(
            row,
            pane=number if is_dual else None,
            id=_hash(grey) + _hash(np.stack([outlines, marked]) if boxes else marked)[:MASK_DIGITS],
            annotations=sum(find_pane(box) is area for box in drawing.used),
            area=int(np.count_nonzero(marked)),
            boxes=(*boxes, *find_boxes(outlines)) if boxes else (),
            box=area.box,
            spacing=calibration.spacing if calibration else None,
        )
        # Whoever marked only the gland in a picture has looked at it, but perhaps at one pane.
        was_looked_at = scan.area or (row.labels and not is_dual)
        if UNCLEAR in drawing.unused:
            scan.left_out = UNCLEAR
        elif is_overlaid:
            scan.left_out = OVERLAID
        elif any(find_pane(box) is area or box.overlap(area.box).area for box in cut_off):
            scan.left_out = CUT_OFF
        elif not (was_looked_at or is_healthy):
            scan.left_out = UNMARKED
        if scan.left_out in ("", UNMARKED):
            scan.signature = make_signature(frame.grey, area)
        yield scan, Pixels(frame, area, outlines, boxes)


def _find_cut_off(drawing: Drawing, panes: list[Box]) -> list[Box]:
    """Gives the box of each nodule that no one pane holds most of."""
    marked = drawing.marked if drawing.boxes else drawing.outlines
    if any(pane.holds(Box.bounding(marked)) for pane in panes):
        return []

    def is_held(nodule: Box, pane: Box) -> bool:
        shared = pane.overlap(nodule)
        inside = np.count_nonzero(shared.of(marked)) if shared.area else 0
        return bool(inside >= (1 - MOST_CUT_OFF) * np.count_nonzero(nodule.of(marked)))

    # A speck beside a nodule is a slip of the pen.
    nodules = [box for box in find_boxes(marked) if box.area > MOST_CUT_OFF**2 * marked.sum()]
    return [box for box in nodules if not any(is_held(box, pane) for pane in panes)]


@cache
def _share(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    """Gives one object for equal labels, which thousands of rows have."""
    return labels


def _hash(pixels: np.ndarray) -> str:
    content = f"{pixels.shape}".encode() + pixels.tobytes()
    return hashlib.sha256(content).hexdigest()[:PICTURE_DIGITS]

"""One pass over a folder's pixels: names each scan by its content, and finds what is wrong."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.folder.findings import LABELS, LEFT_OUT, UNREADABLE, Findings
from thyroseg.data.folder.layout import Pair
from thyroseg.data.folder.pairs import BadPair, LabelledFrame, labelled_frames
from thyroseg.scans.area import ScanArea
from thyroseg.scans.box import Box
from thyroseg.scans.colour import OVERLAID, overlaid_panes
from thyroseg.scans.labels import same_label
from thyroseg.scans.likeness import signature
from thyroseg.scans.paint import Colour, shared_grey
from thyroseg.scans.panes import find_panes

PICTURE_DIGITS, MASK_DIGITS = 12, 4
Use = Callable[[str, LabelledFrame, ScanArea], None]


class Scan(NamedTuple):
    id: str
    """From the pixels alone: a name or a patient id could be guessed back from its hash."""
    pair: Pair
    frame: int | None
    pane: int | None
    first_frame: str
    """Names its file by content, whichever of the file's frames have masks."""
    patient: str | None
    """A hash of DICOM's PatientID."""
    box: Box
    signature: bytes
    values: tuple[int, ...]
    colours: tuple[tuple[int, Colour], ...]

    @property
    def name(self) -> str:
        parts = {"frame": self.frame, "pane": self.pane}
        within = ", ".join(f"{kind} {number}" for kind, number in parts.items() if number)
        return f"{self.pair.image} ({within})" if within else self.pair.image

    @property
    def picture(self) -> str:
        """The part of the id that stays when the mask is corrected."""
        return self.id[:PICTURE_DIGITS]


def survey(
    root: Path,
    pairs: list[Pair],
    labels: Collection[int] | None,
    findings: Findings,
    use: Use | None = None,
) -> list[Scan]:
    """`use` is called, from several threads, with each scan's id, pixels and scan area."""

    def scans_in(pair: Pair, labelled: LabelledFrame) -> Iterator[Scan | str]:
        """A string says what was left out."""
        frame = labelled.frame
        panes = find_panes(frame.grey, frame.views)
        if not panes:
            raise BadPair(UNREADABLE, f"{pair.image}: no ultrasound picture was found in it")
        overlaid = overlaid_panes(frame, panes)
        for number, area in enumerate(panes, start=1):
            pixels, own = frame.grey, labelled
            if len(panes) > 1:
                pixels, own = area.box.of(frame.grey), _within(area.box, labelled)
            picture = _digest(pixels)
            scan = Scan(
                id=picture + _digest(own.mask)[:MASK_DIGITS],
                pair=pair,
                frame=frame.number if frame.count > 1 else None,
                pane=number if len(panes) > 1 else None,
                first_frame=picture if pixels is labelled.first_frame else _digest(own.first_frame),
                patient=frame.patient,
                box=area.box,
                signature=signature(frame.grey, area),
                values=tuple(labelled.values),
                colours=tuple(labelled.colours),
            )
            if overlaid[number - 1]:
                yield f"{scan.name}: {OVERLAID}"
                continue
            if use:
                use(scan.id, own, area)
            yield scan

    def scans_of(pair: Pair) -> list[Scan | str] | BadPair:
        try:
            frames = labelled_frames(root, pair, labels)
            return [scan for labelled in frames for scan in scans_in(pair, labelled)]
        except BadPair as problem:
            return problem

    scans: list[Scan] = []
    for result in tracked(in_threads(scans_of, pairs), "reading scans", len(pairs)):
        if isinstance(result, BadPair):
            findings.problems[result.kind] += result.lines
            continue
        for scan in result:
            if isinstance(scan, Scan):
                scans.append(scan)
            else:
                findings.notes[LEFT_OUT].append(scan)
    _check_labels(scans, labels, findings)
    # Red in one mask and green in the next could pass for one label.
    if cause := shared_grey({colour for scan in scans for colour in scan.colours}):
        findings.problems[LABELS].append(cause)
    return scans


def _within(box: Box, labelled: LabelledFrame) -> LabelledFrame:
    mask = np.zeros_like(labelled.mask)
    box.of(mask)[:] = box.of(labelled.mask)
    return labelled._replace(mask=mask)


def _digest(pixels: np.ndarray) -> str:
    content = f"{pixels.shape}".encode() + pixels.tobytes()
    return hashlib.sha256(content).hexdigest()[:PICTURE_DIGITS]


def _check_labels(scans: list[Scan], labels: Collection[int] | None, findings: Findings) -> None:
    counts: Counter[int] = Counter()
    for scan in scans:
        for value in scan.values:
            counts[next((seen for seen in counts if same_label(seen, value)), value)] += 1
    held = ", ".join(f"{value} (in {count})" for value, count in sorted(counts.items()))
    # 0/1 and 0/255 are two ways to save the same thing, unless one mask has both.
    kinds = {255 if value == 1 or same_label(value, 255) else value for value in counts}
    mixed = next((scan for scan in scans if len(scan.values) > 1), None)
    absent = [label for label in labels or () if not any(same_label(label, v) for v in counts)]
    if scans and not counts:
        findings.problems[LABELS].append("every mask is empty")
    elif scans and absent:
        findings.problems[LABELS].append(f"no mask holds label {absent[0]}; they hold {held}")
    elif labels:
        findings.notes[LABELS].append(f"the masks hold {held}; taken as nodule: {list(labels)}")
    elif mixed or len(kinds) > 1:
        example = f", as does the mask of {mixed.name}" if mixed else ""
        findings.problems[LABELS].append(
            f"the masks hold several label values{example}: {held}. "
            "Name the nodule's with -S data.label=N, or --label N"
        )

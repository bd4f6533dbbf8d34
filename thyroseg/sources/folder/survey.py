"""One pass over a folder's pixels: names each scan by its content, and finds what is wrong."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.parallel import in_threads
from thyroseg.progress import tracked
from thyroseg.scans.area import find_scan_area
from thyroseg.scans.frame import Box
from thyroseg.scans.labels import same_label
from thyroseg.scans.likeness import signature
from thyroseg.sources.folder.findings import LABELS, UNREADABLE, Findings
from thyroseg.sources.folder.layout import Pair
from thyroseg.sources.folder.pairs import BadPair, LabelledFrame, labelled_frames

PICTURE_DIGITS, MASK_DIGITS = 12, 4
Use = Callable[[str, LabelledFrame, Box], None]


class Scan(NamedTuple):
    id: str
    """From the pixels alone: a name or a patient id could be guessed back from its hash."""
    pair: Pair
    frame: int | None
    first_frame: str
    """Names its file by content, whichever of the file's frames have masks."""
    box: Box
    signature: bytes
    values: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.pair.image} (frame {self.frame})" if self.frame else self.pair.image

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

    def scan_of(pair: Pair, labelled: LabelledFrame) -> Scan:
        frame = labelled.frame
        area = find_scan_area(frame.grey)
        if area is None:
            raise BadPair(UNREADABLE, f"{pair.image}: no ultrasound picture was found in it")
        picture = _digest(frame.grey)
        name = picture + _digest(labelled.mask)[:MASK_DIGITS]
        if use:
            use(name, labelled, area.box)
        number = frame.number if frame.count > 1 else None
        first = _digest(labelled.first_frame) if number else picture
        look = signature(frame.grey, area)
        return Scan(name, pair, number, first, area.box, look, tuple(labelled.values))

    def scans_of(pair: Pair) -> list[Scan] | BadPair:
        try:
            return [scan_of(pair, labelled) for labelled in labelled_frames(root, pair, labels)]
        except BadPair as problem:
            return problem

    scans: list[Scan] = []
    for result in tracked(in_threads(scans_of, pairs), "reading scans", len(pairs)):
        if isinstance(result, BadPair):
            findings.problems[result.kind] += result.lines
        else:
            scans += result
    _check_labels(scans, labels, findings)
    return scans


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

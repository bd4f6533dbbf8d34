"""One pass over a folder's pixels: names each scan by its content, and finds what is wrong."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.ingest.findings import LABELS, LEFT_OUT, UNREADABLE, Findings
from thyroseg.ingest.formats.region import Label
from thyroseg.ingest.label_choice import check_labels
from thyroseg.ingest.labelled import BadPair, LabelledFrame, labelled_frames
from thyroseg.ingest.pair import Pair
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.colour import OVERLAID, find_overlaid_panes
from thyroseg.scan_area.likeness import make_signature
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Spacing, find_calibration
from thyroseg.scans.paint import Colour, name_shared_grey
from thyroseg.settings.fetch import Labels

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
    spacing: Spacing | None
    labels: tuple[Label, ...]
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
    labels: Labels | None,
    findings: Findings,
    use: Use | None = None,
) -> list[Scan]:
    """`use` is called, from several threads, with each scan's id, pixels and scan area."""

    def scans_in(pair: Pair, labelled: LabelledFrame) -> Iterator[Scan | str]:
        """A string says what was left out."""
        frame, panes = labelled.frame, labelled.panes
        if not panes:
            raise BadPair(UNREADABLE, f"{pair.image}: no ultrasound picture was found in it")
        overlaid = find_overlaid_panes(frame, panes)
        for number, area in enumerate(panes, start=1):
            pixels, own = frame.grey, labelled
            if len(panes) > 1:
                pixels, own = area.box.of(frame.grey), _within(area.box, labelled)
            picture, calibration = (
                _digest(pixels),
                find_calibration(frame.calibration, *area.box.centre),
            )
            scan = Scan(
                id=picture + _digest(own.mask)[:MASK_DIGITS],
                pair=pair,
                frame=frame.number if frame.count > 1 else None,
                pane=number if len(panes) > 1 else None,
                first_frame=picture if pixels is labelled.first_frame else _digest(own.first_frame),
                patient=frame.patient,
                box=area.box,
                signature=make_signature(frame.grey, area),
                spacing=calibration.spacing if calibration else None,
                labels=labelled.reading.labels,
                colours=labelled.reading.colours,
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
    check_labels({scan.name: scan.labels for scan in scans}, labels, findings)
    # Red in one mask and green in the next could pass for one label.
    if cause := name_shared_grey({colour for scan in scans for colour in scan.colours}):
        findings.problems[LABELS].append(cause)
    return scans


def _within(box: Box, labelled: LabelledFrame) -> LabelledFrame:
    mask = np.zeros_like(labelled.mask)
    box.of(mask)[:] = box.of(labelled.mask)
    return labelled._replace(reading=labelled.reading._replace(mask=mask))


def _digest(pixels: np.ndarray) -> str:
    content = f"{pixels.shape}".encode() + pixels.tobytes()
    return hashlib.sha256(content).hexdigest()[:PICTURE_DIGITS]

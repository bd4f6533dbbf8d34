"""A row of the manifest, and the pixels that go with it while its file is being read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thyroseg.ingest.formats.region import Label
from thyroseg.ingest.ledger import Place
from thyroseg.ingest.pairs import Pair
from thyroseg.scan_area.area import ScanArea
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame, Spacing

# An id is a hash of the picture, and then a shorter one of its label.
PICTURE_DIGITS, MASK_DIGITS = 12, 4


@dataclass(slots=True, eq=False)
class Scan:
    """A row of the manifest: one pane of one frame, or a whole file or frame that was not read."""

    pair: Pair
    frame: int | None = None
    pane: int | None = None
    left_out: str = ""
    """The cause, or nothing for a scan that is used."""
    id: str = ""
    """From the pixels alone: a name or a patient id could be guessed back from its hash."""
    label_file: str = ""
    labels: tuple[Label, ...] = ()
    """All that its frame has, chosen or not."""
    annotations: int = 0
    """Those that make up its nodules."""
    area: int = 0
    """The pixels in its outlines and boxes."""
    boxes: tuple[Box, ...] = ()
    """Around each of its nodules, where any of them has no outline."""
    box: Box | None = None
    """Its scan area."""
    spacing: Spacing | None = None
    signature: bytes = b""
    dicom_patient: str | None = None
    """A hash of the PatientID."""
    patient: int = 0
    """Counts from 1, once the patients are known."""
    place: Place | None = None

    @property
    def name(self) -> str:
        parts = {"frame": self.frame, "pane": self.pane}
        within = ", ".join(f"{kind} {number}" for kind, number in parts.items() if number)
        return f"{self.pair.image} ({within})" if within else self.pair.image

    @property
    def picture(self) -> str:
        """The part of the id that stays when the label is corrected."""
        return self.id[:PICTURE_DIGITS]


class Pixels(NamedTuple):
    """What a row is too small to keep. The outlines and the boxes are those of its pane."""

    frame: Frame
    area: ScanArea
    outlines: np.ndarray
    boxes: list[Box]


Use = Callable[[Scan, Pixels], None]
"""It is called from several threads, for each scan that gets an id. A file's come in order."""

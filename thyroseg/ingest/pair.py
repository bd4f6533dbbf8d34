"""A scan's file, and where its labels lie."""

from dataclasses import dataclass, field
from typing import NamedTuple

from thyroseg.ingest.formats.legend import Legend
from thyroseg.ingest.formats.listed import Listed, Picture
from thyroseg.ingest.names import SplitName


class MaskFile(NamedTuple):
    frame: int | None
    """The one frame that it is for, or None if it is for the whole scan file."""
    path: str
    entry: tuple[Listed, Picture] | None = None
    """Where the file lists many scans."""
    is_dicom_seg: bool = False


@dataclass(frozen=True, slots=True)
class Pair:
    """Paths are below the user's folder."""

    image: str
    masks: tuple[MaskFile, ...] = field(compare=False)
    """Empty for a scan that nobody has labelled."""
    split: SplitName | None
    place: str
    stem: str
    legend: Legend = field(compare=False, repr=False)

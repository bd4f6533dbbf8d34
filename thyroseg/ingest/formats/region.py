"""What every reader of labels gives: regions with their labels, or the reason why it cannot."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import FAULTS, describe_fault
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.labels import is_near
from thyroseg.scans.paint import Colour

NUMBERED = re.compile(r"(.*\w)[ _#-]+\d+")
# Numbers are all that tells such labels apart, so one may be the gland and the next a nodule.
SAYS_NOTHING = re.compile(r"segment|label|class|category|object|region|roi|seg|mask")
# CVAT's and LabelMe's names for a shape that takes its pixels away from those under it.
ERASERS = ("background", "_background_", "__ignore__")
NOT_UTF_8 = "its encoding is not UTF-8, and may be GBK or another of Windows'; save it as UTF-8"


class OtherSize(UnreadableScan):
    """The labels are for a picture of this size, which is not their scan's."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__(f"{width} x {height}")


class OtherLength(UnreadableScan):
    """Its argument is the number of frames that the mask has."""


class NoNodule(UnreadableScan):
    """It can be read, and does not mark a nodule."""


class Label(NamedTuple):
    name: str | None
    value: int | None
    is_approximate: bool = False
    """Whether JPEG may have moved the value a little."""

    @property
    def kind(self) -> str | None:
        """Its name without a running number: "Nodule 2" is a nodule."""
        name = self.name and fold(self.name).strip()
        numbered = NUMBERED.fullmatch(name or "")
        return numbered[1] if numbered and not SAYS_NOTHING.fullmatch(numbered[1]) else name

    @property
    def erases(self) -> bool:
        return self.kind in ERASERS

    def has_value(self, value: int) -> bool:
        """Compares exactly, unless this label came from a JPEG."""
        return is_near(value, self.value or 0) if self.is_approximate else value == self.value

    def is_among(self, chosen: Collection[int | str]) -> bool:
        """Tells whether it was chosen. Beside names, a value stands only for unnamed labels."""
        names = {fold(each).strip() for each in chosen if isinstance(each, str)}
        if names and self.name:
            return bool(names & {self.kind, fold(self.name).strip()})
        return any(self.has_value(each) for each in chosen if isinstance(each, int))


class Region(NamedTuple):
    """One annotation: an outline, a box or a caliper's line."""

    label: Label
    draw: Callable[[], np.ndarray]
    """Gives its pixels. It is called only where they count, so another label's dot does no harm."""
    box: Box | None = None
    line: np.ndarray | None = None
    """(2, 2): its ends, as x, y."""
    is_presumed: bool = False
    """Whether it is only a chosen value to look for, as a JPEG may hide a small nodule's."""


class Marks(NamedTuple):
    """What a label file holds for one frame."""

    regions: list[Region]
    """In the order in which they are painted."""
    is_empty_mask: bool = False
    """Whether the whole file is a mask that somebody saved empty, which says "no nodule"."""
    colours: tuple[tuple[int, Colour], ...] = ()
    """What each label was painted in, if it was."""

    @property
    def labels(self) -> tuple[Label, ...]:
        real = (each.label for each in self.regions if not (each.is_presumed or each.label.erases))
        return tuple(dict.fromkeys(real))


Reader = Callable[[Frame], Marks | None]
"""Takes a scan's frames in order. It gives None for one that the file says nothing of."""


@contextmanager
def damage_as_one_error() -> Iterator[None]:
    """Turns whatever a parser raises into an `UnreadableScan` that names the cause."""
    try:
        yield
    except UnreadableScan:
        raise
    except UnicodeDecodeError:
        raise UnreadableScan(NOT_UTF_8) from None
    except OSError as error:
        raise UnreadableScan(error.strerror) from None
    except FAULTS as fault:  # A value of the wrong type in a file raises these too.
        raise UnreadableScan(f"either a value in it is wrong, or {describe_fault(fault)}") from None
    except Exception:  # A missing key, or any parser's own error.
        raise UnreadableScan("the label file is cut off or damaged") from None


def fold(text: str) -> str:
    """Gives one spelling to texts that differ only in letter case or in how accents are stored."""
    return unicodedata.normalize("NFC", text).casefold()


def require_size(frame: Frame, height: float | str, width: float | str) -> None:
    """Refuses labels that were drawn on a picture of another size."""
    if (size := (int(float(height)), int(float(width)))) != frame.grey.shape:
        raise OtherSize(*size)


def require_one_frame(frame: Frame, only_frame: int | None) -> None:
    """Refuses one picture's labels for a whole clip."""
    if frame.count > 1 and not only_frame:
        raise OtherLength(1)

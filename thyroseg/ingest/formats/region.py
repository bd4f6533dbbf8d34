"""What every reader of labels gives, and how the nodule's are chosen among them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import FAULTS, describe_fault
from thyroseg.scans.frame import Frame, UnreadableScan

NUMBERED = re.compile(r"(.*\w)[ _#-]+\d+")
# Numbers are all that tells such labels apart, so one may be the gland and the next a nodule.
SAYS_NOTHING = re.compile(r"segment|label|class|category|object|region|roi|seg|mask")


class OtherSize(UnreadableScan):
    def __init__(self, height: int, width: int) -> None:
        super().__init__(f"{width} x {height}")


class OtherLength(UnreadableScan):
    """Its argument is the number of frames that the mask has."""


class NoNodule(UnreadableScan):
    """It can be read, and is not the filled shape of a nodule."""


class Label(NamedTuple):
    name: str | None
    value: int | None

    @property
    def kind(self) -> str | None:
        """Its name without a running number: "Nodule 2" is a nodule."""
        name = self.name and plain(self.name)
        numbered = NUMBERED.fullmatch(name or "")
        return numbered[1] if numbered and not SAYS_NOTHING.fullmatch(numbered[1]) else name

    def is_among(self, chosen: Collection[int | str]) -> bool:
        """Beside names, a value stands only for labels that have none."""
        names = {plain(each) for each in chosen if isinstance(each, str)}
        if names and self.name:
            return bool(names & {self.kind, plain(self.name)})
        return self.value in chosen


class Region(NamedTuple):
    label: Label
    mask: Callable[[], np.ndarray]
    """Called for chosen regions alone, so that another label's box or line does no harm."""


@contextmanager
def damage_as_one_error() -> Iterator[None]:
    try:
        yield
    except UnreadableScan:
        raise
    except OSError as error:
        raise UnreadableScan(error.strerror) from None
    except FAULTS as fault:  # A value of the wrong type in a file raises these too.
        raise UnreadableScan(f"either a value in it is wrong, or {describe_fault(fault)}") from None
    except Exception:  # A missing key, or any parser's own error.
        raise UnreadableScan("the label file is cut off or damaged") from None


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().strip()


def chosen_mask(
    regions: Iterable[Region], chosen: Collection[int | str] | None, shape: tuple[int, ...]
) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for region in regions:
        if not chosen or region.label.is_among(chosen):
            mask |= region.mask()
    return mask


def require_size(frame: Frame, height: int, width: int) -> None:
    if (int(height), int(width)) != frame.grey.shape:  # A script may have written them as text.
        raise OtherSize(height, width)


def no_outline(label: Label, shape: str) -> Region:
    def refuse() -> np.ndarray:
        raise NoNodule(f"its {label.name} is a {shape}, and no outline; draw a polygon or mask")

    return Region(label, refuse)

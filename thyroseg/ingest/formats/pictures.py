"""Masks that are pictures: with a value for each label, or in the colours of a legend."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain

import numpy as np

from thyroseg.ingest.formats.legends import Legend
from thyroseg.ingest.formats.region import (
    Label,
    Marks,
    NoNodule,
    OtherLength,
    Region,
    require_size,
)
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.labels import RINGING, find_values, is_near, select_value
from thyroseg.scans.masks import refuse_a_scan
from thyroseg.scans.paint import find_colours

# A deep picture with more values than this has soft edges, and its values are not labels.
MOST_VALUES = 64
DEEP_WHITE = 255 * 256


class PictureMask:
    """A file with a page for each frame of its scan, or one page for one frame."""

    def __init__(
        self,
        read_pages: Callable[[bool], Iterator[Frame]],
        only_frame: int | None,
        legend: Legend,
        chosen_values: list[int],
    ) -> None:
        """`read_pages` takes whether to read colours as label values."""
        self.only_frame, self.legend = only_frame, legend
        self.expected = [*chosen_values, *legend.names]
        self._read_pages = partial(read_pages, not legend.colours)
        pages = self._read_pages()
        self._pages = chain([next(pages)], pages)

    def read(self, frame: Frame) -> Marks:
        """Gives the regions in that frame's page."""
        wanted = 1 if self.only_frame else frame.number
        page = next(each for each in self._pages if each.number in (wanted, each.count))
        if page.count != (1 if self.only_frame else frame.count):
            raise OtherLength(page.count)
        require_size(frame, *page.grey.shape)
        if self.legend.colours:  # CVAT writes an empty mask for a picture that nobody opened.
            return Marks(self._split_by_colour(page))
        regions = self._split_deep_values(page) or self._split_by_value(page)
        is_empty = not page.grey.any() and (page.count == 1 or self._is_empty_throughout)
        colours = () if page.colour is None else tuple(find_colours(page.colour))
        return Marks(regions, is_empty, colours)

    @cached_property
    def _is_empty_throughout(self) -> bool:
        return not any(page.grey.any() for page in self._read_pages())

    def _split_deep_values(self, page: Frame) -> list[Region]:
        """Keeps values over 255 apart, which 8 bits would not."""
        if page.stored is None or page.stored.max() <= 255:
            return []
        values = np.unique(page.stored[page.stored != 0]).tolist()
        if len(values) > MOST_VALUES or values[0] >= DEEP_WHITE:
            return []
        return [
            Region(Label(self.legend.names.get(v), v), partial(np.equal, page.stored, v))
            for v in values
        ]

    def _split_by_value(self, page: Frame) -> list[Region]:
        try:
            refuse_a_scan(page.grey)
        except UnreadableScan as cause:
            raise NoNodule(cause) from None
        values, is_approximate = find_values(page.grey, page.is_lossy)

        def make_region(value: int, among: list[int]) -> Region:
            named = (n for n in self.legend.names if n == value or is_near(n, value))
            name = self.legend.names.get(next(named, value) if is_approximate else value)
            draw = partial(select_value, page.grey, value, among)
            return Region(Label(name, value, is_approximate), draw, is_presumed=value not in values)

        # In a JPEG, a small nodule may have no patch that is level enough to be among the values.
        hidden = [
            value
            for value in (set(self.expected) if is_approximate else ())
            if RINGING < value <= 255 and not any(is_near(value, own) for own in values)
        ]
        return [
            *(make_region(value, values) for value in values),
            *(make_region(value, [*values, value]) for value in hidden),
        ]

    def _split_by_colour(self, page: Frame) -> list[Region]:
        codes = page.grey if page.colour is None else _pack_colours(page.colour)
        # CVAT writes the label's number where it is told to apply no colours.
        known = {
            label.value if page.colour is None else int(_pack_colours(np.array(colour))): label
            for colour, label in self.legend.colours.items()
        }
        present = np.unique(codes).tolist()
        if set(present) - {0, *known}:
            raise UnreadableScan("it holds a colour that labelmap.txt does not list")
        return [
            Region(known[code], partial(np.equal, codes, code))
            for code in present
            if code and not known[code].erases
        ]


def _pack_colours(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(rgb.astype(np.uint32) @ np.array([65536, 256, 1], np.uint32))

"""What a user says of where the scan lies in a frame, which overrules what would be found."""

from dataclasses import replace
from typing import NamedTuple

from thyroseg.scan_area.area import ScanArea, find_scan_area
from thyroseg.scan_area.panes import find_panes
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame, UnreadableScan


class GivenLayout(NamedTuple):
    """The default says nothing."""

    areas: tuple[Box, ...] = ()
    """One for each pane."""
    is_whole: bool = False
    """Whether the scan fills the frame."""
    panes: int | None = None

    def find_panes(self, frame: Frame) -> list[ScanArea]:
        """Gives the frame's panes, and finds what the user has left unsaid."""
        whole = Box.covering(frame.grey)
        if outside := [box for box in self.areas if not whole.holds(box)]:
            sides = ",".join(map(str, outside[0]))
            raise UnreadableScan(f"area {sides} overruns its {whole.width} x {whole.height} pixels")
        if boxes := [whole] if self.is_whole else list(self.areas):
            is_halved = self.panes == 2 and len(boxes) == 1
            return [_take_as_given(frame, box) for box in (_halve(*boxes) if is_halved else boxes)]
        found = find_panes(frame.grey, frame.views)
        if not found or self.panes in (None, len(found)):
            return found
        extent = Box.around(*(pane.box for pane in found))
        patches = tuple(patch for pane in found for patch in pane.patches)
        panels = tuple(panel for pane in found for panel in pane.panels)
        boxes = _halve(extent) if self.panes == 2 else [extent]
        return [ScanArea(box, patches, panels) for box in boxes]


def _halve(box: Box) -> list[Box]:
    """Cuts across the longer side."""
    x, y = map(int, box.centre)
    if box.width >= box.height:
        return [box._replace(right=x), box._replace(left=x)]
    return [box._replace(bottom=y), box._replace(top=y)]


def _take_as_given(frame: Frame, box: Box) -> ScanArea:
    """Keeps the box, and still seeks the tissue in it, so that a name in a corner stays hidden."""
    found = find_scan_area(box.of(frame.grey))
    if not found:
        return ScanArea(box, ())
    return replace(found.moved(box.left, box.top), box=box)

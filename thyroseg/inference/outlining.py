"""From a source to its frames' outlines: all of a loop, or the one frame that has a box."""

from collections.abc import Iterator
from functools import partial

from thyroseg.bundle.model import Model, require_whole_scan_model
from thyroseg.common.errors import UserError
from thyroseg.inference.frame_prediction import FramePrediction, start_prediction
from thyroseg.inference.looks import outline_frames
from thyroseg.inference.tracking import track_lesions
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.frame import Frame, Spacing
from thyroseg.scans.sources import Source, heed_stop, name_source, read_source


def outline_source(
    source: Source, model: Model, spacing: Spacing | None, layout: GivenLayout
) -> Iterator[FramePrediction]:
    """Yields each frame with its outlines and their lesions' numbers."""
    model, name = require_whole_scan_model(model), name_source(source)
    frames = heed_stop(source, read_frames_with_panes(partial(read_source, source), layout))
    started = (start_prediction(*each, model, spacing, name) for each in frames)
    return track_lesions(outline_frames(started, model))


def read_frame(
    source: Source, number: int | None, layout: GivenLayout
) -> tuple[Frame, list[ScanArea]]:
    """Gives the frame of that number with its panes. A still needs no number."""
    for frame, areas in read_frames_with_panes(partial(read_source, source), layout):
        if number is None and frame.count > 1:
            raise UserError(f"the scan has {frame.count} frames; say which frame the box is in")
        if number in (None, frame.number):
            return frame, areas
        if number not in range(1, frame.count + 1):
            break
    raise UserError(f"frame {number!r}: the scan has frames 1 to {frame.count}")

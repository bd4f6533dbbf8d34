"""What the viewer's list shows of a file, without opening it."""

from collections.abc import Sequence
from typing import Any

from thyroseg.inference.lesions import Lesion
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.review import Mark, Review
from thyroseg.scans.box import Box


def summarise_file(
    review: Review, frames: Sequence[FrameOutlines], lesions: Sequence[Lesion]
) -> dict[str, Any]:
    """Gives its counts, the model's certainty, and the rows that are paired for a volume."""
    # An outline that a person brushed has no confidence, and is not in doubt.
    doubts = [min(e.measured.confidence or 1, e.measured.agreement or 1) for e in lesions]
    marks = []
    for mark in review.marks:
        frame, nodule = frames[mark.frame - 1], find_marked(frames, mark)
        row = vars(frame.nodules[frame.found.index(nodule)]) if nodule else None
        marks.append({"pair": mark.pair, "plane": mark.plane, "row": row})
    return {
        "frames": len(frames),
        "lesions": len(lesions),
        "certainty": min(doubts, default=0),
        "revision": review.revision,
        "marks": marks,
    }


def find_marked(frames: Sequence[FrameOutlines], mark: Mark) -> Nodule | None:
    """Finds the outline whose box fits the mark's best, unless it has been deleted."""

    def measure_fit(nodule: Nodule) -> float:
        return nodule.box.overlap(mark.box).area / Box.around(nodule.box, mark.box).area

    return max(filter(measure_fit, frames[mark.frame - 1].found), key=measure_fit, default=None)

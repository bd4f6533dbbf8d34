"""A review with its measurements, as the viewer draws it."""

from collections.abc import Sequence

from thyroseg.inference.lesions import summarise_lesions
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.review import Review
from thyroseg.outputs.summaries import summarise_file
from thyroseg.scans.shapes import find_diameter
from thyroseg.web.answer import Json


def describe_review(review: Review, frames: Sequence[FrameOutlines]) -> Json:
    """Makes the viewer's JSON. `frames` are the review's own."""
    lesions = summarise_lesions(row for frame in frames for row in frame.rows)
    return {
        "review": review,
        "status": review.status,
        "summary": summarise_file(review, frames, lesions),
        "lesions": [lesion.cells for lesion in lesions],
        "frames": list(map(_describe_frame, frames)),
    }


def _describe_frame(frame: FrameOutlines) -> Json:
    centres = [pane.box.centre for pane in frame.panes] or [frame.box.centre]
    sizes = [frame.ruler.at(*centre) for centre in centres]
    size = next(filter(None, sizes), None)
    return {
        "rows": list(map(vars, frame.nodules)),
        "diameters": [_place_diameter(frame, nodule) for nodule in frame.found],
        "notes": [row.note for row in frame.rows if not row.nodule],
        "has_mask": frame.has_mask,
        "is_corrected": any(nodule.is_by_hand for nodule in frame.found),
        "spacing": size and size.spacing,
        "spacing_source": size and size.source,
        # A dual view may have two scales, and one bar would be wrong for a pane.
        "has_one_scale": len({each and each.spacing for each in sizes}) == 1,
    }


def _place_diameter(frame: FrameOutlines, nodule: Nodule) -> list[list[float]]:
    size = frame.ruler.at(*nodule.centre)
    ends = find_diameter(nodule.mask, size.spacing if size else (1, 1)) + nodule.box[:2]
    return [end.tolist() for end in ends + 0.5]

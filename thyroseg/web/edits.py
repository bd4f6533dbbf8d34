"""The changes that the viewer asks for. Each makes a new review of the old, and stores nothing."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.inference.arguments import check_box, check_layout, parse_spacing_field
from thyroseg.inference.corrections import apply_brush, delete_lesion
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.inference.outlining import outline_source
from thyroseg.inference.prompting import add_box
from thyroseg.inference.tracking import number_corrected
from thyroseg.outputs.frame_state import FrameState, Positive
from thyroseg.outputs.review import Decision, Mark, Plane, Review
from thyroseg.outputs.summaries import find_marked
from thyroseg.scans.sources import Source
from thyroseg.web.pictures import Picture

Coordinate = Annotated[int, Field(ge=-100_000, le=100_000)]
Sides = tuple[float, float, float, float]


class Models(NamedTuple):
    whole: Model
    boxed: Model


class Scan(NamedTuple):
    """How an edit gets at the pixels. Only a box and an area need them."""

    get_source: Callable[[], Source]
    read_pictures: Callable[[], Sequence[Picture]]


class DrawnBox(Frozen):
    tool: Literal["box"]
    frame: Positive
    box: Sides
    lesion: int | None = None
    """The one that is selected, which a box in another frame of a clip adds to."""


class Stroke(Frozen):
    tool: Literal["brush", "eraser"]
    frame: Positive
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=20_000)
    radius: int = Field(ge=1, le=1000)


class Deletion(Frozen):
    tool: Literal["delete"]
    lesion: int
    frame: Positive | None = None
    """Without one, the lesion goes from every frame."""


class Area(Frozen):
    tool: Literal["area"]
    boxes: list[Sides] = Field(max_length=2)
    """One for each pane. Without any, the area is found anew."""


class Verdict(Frozen):
    tool: Literal["decide"]
    decision: Decision


class Undoing(Frozen):
    tool: Literal["restore"]
    review: Review


class Scaling(Frozen):
    tool: Literal["spacing"]
    text: str = Field(max_length=100)
    for_all: bool = False


class Pairing(Frozen):
    tool: Literal["pair"]
    pair: str = Field(max_length=40)
    plane: Plane
    frame: Positive
    lesion: int


class Unpairing(Frozen):
    tool: Literal["unpair"]
    pair: str


Edit = Annotated[
    DrawnBox | Stroke | Deletion | Area | Verdict | Undoing | Scaling | Pairing | Unpairing,
    Field(discriminator="tool"),
]
# These mean the same whatever another tab has done meanwhile. The others speak of what was seen.
ALWAYS_SAFE = (Stroke, Scaling, Unpairing)


def apply_edit(review: Review, edit: Edit, scan: Scan, models: Models) -> Review:
    """Gives the review after the change."""
    if (getattr(edit, "frame", None) or 1) > len(review.frames):
        raise UserError(f"the scan has frames 1 to {len(review.frames)}")
    match edit:
        case Scaling():
            spacing = parse_spacing_field(edit.text)
            is_own = bool(spacing) and not edit.for_all
            return review.model_copy(update={"spacing": spacing, "has_own_spacing": is_own})
        case Pairing():
            return review.model_copy(update={"marks": (*review.marks, _make_mark(review, edit))})
        case Unpairing():
            marks = tuple(mark for mark in review.marks if mark.pair != edit.pair)
            return review.model_copy(update={"marks": marks})
        case Verdict():
            return _revise(review, decision=edit.decision)
        case Undoing():  # The spacing and the pairs stay, as no undo is meant for them.
            if [e.shape for e in edit.review.frames] != [e.shape for e in review.frames]:
                raise UserError("those outlines are of another scan")
            earlier = edit.review
            changed = _revise(
                review, frames=earlier.frames, layout=earlier.layout, decision=earlier.decision
            )
        case Area():
            layout = check_layout(edit.boxes or None)
            frames = outline_source(scan.get_source(), models.whole, None, layout)
            states = tuple(map(FrameState.of, frames))
            changed = _revise(review, frames=states, layout=layout, decision="unchecked")
        case _:
            corrected = number_corrected(_correct(review.restore_frames(""), edit, scan, models))
            states = tuple(map(FrameState.of, corrected))
            if states == review.frames:
                return review
            changed = _revise(review, frames=states, decision="unchecked")
    return _move_marks(changed)


def _revise(review: Review, **changes: object) -> Review:
    return review.model_copy(update={**changes, "revision": review.revision + 1})


def _correct(
    frames: list[FrameOutlines], edit: DrawnBox | Stroke | Deletion, scan: Scan, models: Models
) -> list[FrameOutlines]:
    match edit:
        case DrawnBox():
            greys = [picture.frame.grey for picture in scan.read_pictures()]
            if [grey.shape for grey in greys] != [frame.shape for frame in frames]:
                raise UserError("those outlines are of another scan")
            box = check_box(edit.box, frames[edit.frame - 1].shape)
            return add_box(frames, greys, edit.frame, box, edit.lesion, models.boxed)
        case Stroke():
            erases, place = edit.tool == "eraser", edit.frame - 1
            frames[place] = apply_brush(frames[place], edit.points, edit.radius, erases)
            return frames
        case Deletion():
            return [
                delete_lesion(frame, edit.lesion) if edit.frame in (None, frame.number) else frame
                for frame in frames
            ]


def _make_mark(review: Review, edit: Pairing) -> Mark:
    for nodule in review.frames[edit.frame - 1].nodules:
        if nodule.lesion == edit.lesion:
            return Mark(pair=edit.pair, plane=edit.plane, frame=edit.frame, box=nodule.box)
    raise UserError(f"frame {edit.frame} has no outline of lesion {edit.lesion}")


def _move_marks(review: Review) -> Review:
    """Lets each pair follow its outline. One whose outline is gone waits for an undo."""
    frames = review.restore_frames("") if review.marks else []
    marks = tuple(
        mark.model_copy(update={"box": nodule.box})
        if (nodule := find_marked(frames, mark))
        else mark
        for mark in review.marks
    )
    return review.model_copy(update={"marks": marks})

"""A lesion from a user's boxes: in their own frames, and through the rest of a clip."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.inference.corrections import add_nodule, is_same_nodule, require_outline
from thyroseg.inference.following import Clip
from thyroseg.inference.nodule import Nodule
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.scans.box import Box


def outline_lesion[F: FrameOutlines](
    frames: Sequence[F], greys: Sequence[np.ndarray], boxes: Mapping[int, Box], model: Model
) -> list[F]:
    """Outlines one lesion from its boxes, by frame number, in frames that have no outline yet."""
    drawn = {n: require_outline(frames[n - 1], greys[n - 1], model, e)[0] for n, e in boxes.items()}
    return _redraw_lesion(frames, greys, drawn, 1, model)


def add_box[F: FrameOutlines](
    frames: Sequence[F],
    greys: Sequence[np.ndarray],
    number: int,
    box: Box,
    selected: int | None,
    model: Model,
) -> list[F]:
    """Adds a box to the lesion that it is meant for, and outlines that lesion anew."""
    new, _ = require_outline(frames[number - 1], greys[number - 1], model, box)
    lesion = _choose_lesion(frames, frames[number - 1], new, selected)
    by_hand = {
        frame.number: nodule
        for frame in frames
        for nodule in frame.found
        if nodule.lesion == lesion and nodule.is_by_hand
    }
    return _redraw_lesion(frames, greys, by_hand | {number: new}, lesion, model)


def _choose_lesion(
    frames: Sequence[FrameOutlines], frame: FrameOutlines, new: Nodule, selected: int | None
) -> int:
    """Takes the selected lesion if it has boxes, else the one under the box, else a new one."""
    every = [nodule for each in frames for nodule in each.found]
    covered = [old.lesion for old in frame.found if is_same_nodule(old, new)]
    lies_elsewhere = selected in {old.lesion for old in frame.found} - set(covered)
    if selected and not lies_elsewhere and any(e.drawn and e.lesion == selected for e in every):
        return selected
    return next(filter(None, covered), max((e.lesion or 0 for e in every), default=0) + 1)


def _redraw_lesion[F: FrameOutlines](
    frames: Sequence[F],
    greys: Sequence[np.ndarray],
    by_hand: Mapping[int, Nodule],
    lesion: int,
    model: Model,
) -> list[F]:
    """Keeps the outlines that a hand has made, and puts followed ones in place of the others."""
    number, first = next(iter(by_hand.items()))
    clip = Clip(frames, greys, frames[number - 1].panes[first.pane - 1].box, model)
    boxes = {number: nodule.drawn or nodule.box for number, nodule in by_hand.items()}
    followed = clip.follow(boxes) if len(frames) > 1 else {}
    redrawn = []
    for frame in frames:
        own = by_hand.get(frame.number)
        if own not in frame.found:
            frame = frame.with_nodules(old for old in frame.found if old.lesion != lesion)
            if own:
                frame = add_nodule(frame, replace(own, lesion=lesion))
            # What a person has drawn for another lesion is not for a guess to replace.
            elif (new := followed.get(frame.number)) and not _covers_a_correction(frame, new):
                frame = add_nodule(frame, replace(new, lesion=lesion, corrected="followed"))
        redrawn.append(frame)
    return redrawn


def _covers_a_correction(frame: FrameOutlines, new: Nodule) -> bool:
    return any(old.corrected and is_same_nodule(old, new) for old in frame.found)

"""One frame through a model, pane by pane."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.inference.corrections import boxed
from thyroseg.inference.measurement import Ruler
from thyroseg.inference.nodule import nodules_of
from thyroseg.inference.outlines import FrameOutlines, Pane
from thyroseg.scans.area import ScanArea
from thyroseg.scans.box import Box
from thyroseg.scans.colour import overlaid_panes
from thyroseg.scans.frame import Frame, Spacing
from thyroseg.scans.grid import Segmentation


@dataclass(frozen=True, eq=False, kw_only=True)
class FramePrediction(FrameOutlines):
    grey: np.ndarray = field(repr=False)
    """(H, W) uint8: the frame as it was read."""
    areas: list[ScanArea] = field(repr=False)
    results: tuple[Segmentation, ...] = field(repr=False, default=())

    @property
    def probability(self) -> np.ndarray | None:
        """(H, W) float32, and 0 outside the panes that the model saw. None where `mask` is."""
        if not self.has_mask:
            return None
        maps = (result.probability for result in self.results)
        return reduce(np.maximum, maps, np.zeros(self.shape, np.float32))


def unseen(
    frame: Frame, areas: list[ScanArea], model: Model, spacing: Spacing | None, file: str | None
) -> FramePrediction:
    """The frame before the model has looked at it."""
    overlaid = overlaid_panes(frame, areas)
    return FramePrediction(
        file=file,
        number=frame.number,
        count=frame.count,
        shape=(frame.grey.shape[0], frame.grey.shape[1]),
        model=model.name,
        ruler=Ruler(frame.calibration, frame.aspect, spacing),
        panes=tuple(Pane(area.box, not each) for area, each in zip(areas, overlaid, strict=True)),
        found=(),
        grey=frame.grey,
        areas=areas,
    )


def segmented(frame: FramePrediction, model: Model) -> FramePrediction:
    panes, results, found = list(frame.panes), [], []
    for index, pane in enumerate(frame.panes):
        if pane.is_measured:
            results.append(result := model.segment(frame.grey, pane.box))
            panes[index] = pane._replace(agreement=result.agreement)
            found += nodules_of(result.mask, index + 1, model.name, result.probability)
    return replace(frame, panes=tuple(panes), results=tuple(results)).with_nodules(found)


def segmented_in_box(frame: FramePrediction, model: Model, box: Box) -> FramePrediction:
    """Only the nodule in the box. The other panes were not looked at, and get no row."""
    corrected, result = boxed(frame, frame.grey, model, box)
    return replace(corrected, results=(result,), is_box_only=True)

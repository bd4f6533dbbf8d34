"""One frame through a model, pane by pane."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.inference.corrections import require_outline
from thyroseg.inference.measurement import Ruler
from thyroseg.inference.nodule import split_into_nodules
from thyroseg.inference.outlines import FrameOutlines, Pane
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.colour import find_overlaid_panes
from thyroseg.scan_area.grid import ProbabilityMap
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Frame, Spacing


@dataclass(frozen=True, eq=False, kw_only=True)
class FramePrediction(FrameOutlines):
    grey: np.ndarray = field(repr=False)
    """(H, W) uint8: the frame as it was read."""
    areas: list[ScanArea] = field(repr=False)
    maps: Sequence[ProbabilityMap] = field(repr=False, default=())
    """Of each pane that was measured."""

    @property
    def probability(self) -> np.ndarray | None:
        """(H, W) float32, and 0 outside the panes that the model saw. None where `mask` is."""
        if not self.has_mask:
            return None
        on_frame = (each.on_frame for each in self.maps)
        return reduce(np.maximum, on_frame, np.zeros(self.shape, np.float32))


def start_prediction(
    frame: Frame, areas: list[ScanArea], model: Model, spacing: Spacing | None, file: str | None
) -> FramePrediction:
    """Gives the frame as it is before the model has looked at it."""
    overlaid = find_overlaid_panes(frame, areas)
    return FramePrediction(
        file=file,
        number=frame.number,
        count=frame.count,
        shape=(frame.grey.shape[0], frame.grey.shape[1]),
        model=model.name,
        ruler=Ruler(frame.calibration, frame.aspect, spacing, frame.is_video),
        panes=tuple(Pane(area.field, not each) for area, each in zip(areas, overlaid, strict=True)),
        found=(),
        shot=frame.shot,
        is_damaged=frame.is_damaged,
        grey=frame.grey,
        areas=areas,
    )


def run_network(frame: FramePrediction, model: Model) -> FramePrediction:
    """Outlines the nodules in each pane that colour does not cover."""
    panes = zip(frame.panes, frame.areas, strict=True)
    maps = [model.map(frame.grey, area.box) for pane, area in panes if pane.is_measured]
    return outline_from_maps(frame, maps, model)


def outline_from_maps(
    frame: FramePrediction,
    maps: Sequence[ProbabilityMap],
    model: Model,
    is_interpolated: bool = False,
) -> FramePrediction:
    """Cuts each pane's map of probabilities into nodules."""
    panes, found = list(frame.panes), []
    measured = [index for index, pane in enumerate(panes) if pane.is_measured]
    for index, own in zip(measured, maps, strict=True):
        panes[index] = panes[index]._replace(agreement=own.agreement)
        if own.on_model_grid.max() > model.description.threshold:
            result = model.cut(own)
            found += split_into_nodules(result.mask, index + 1, model.name, result.probability)
    outlined = replace(frame, panes=tuple(panes), maps=maps, is_interpolated=is_interpolated)
    return outlined.with_nodules(found)


def outline_in_box(frame: FramePrediction, model: Model, box: Box) -> FramePrediction:
    """Outlines only the nodule in the box. The other panes were not looked at, and get no row."""
    nodule, probabilities = require_outline(frame, frame.grey, model, box)
    return replace(frame, found=(nodule,), maps=(probabilities,), is_box_only=True)

"""One frame through a bundle, pane by pane."""

from dataclasses import dataclass

import numpy as np

from thyroseg.inference.bundle import Bundle
from thyroseg.inference.measurement import Nodule, Ruler, measure
from thyroseg.scans.area import ScanArea
from thyroseg.scans.colour import OVERLAID, overlaid_panes
from thyroseg.scans.frame import Box, Frame, Spacing
from thyroseg.scans.grid import Segmentation, to_mask, to_model_input
from thyroseg.scans.panes import find_panes


@dataclass(frozen=True)
class Pane:
    area: ScanArea
    nodules: list[Nodule]
    refusal: str | None = None
    """Why it was not measured."""


@dataclass(frozen=True)
class Prediction:
    frame: Frame
    ruler: Ruler
    panes: list[Pane]
    mask: np.ndarray

    @property
    def box(self) -> Box:
        """The part of the frame that holds the panes."""
        boxes = [pane.area.box for pane in self.panes]
        return Box.around(*boxes) if boxes else Box.covering(self.mask)

    @property
    def nodules(self) -> list[Nodule]:
        return [nodule for pane in self.panes for nodule in pane.nodules]

    @property
    def has_mask(self) -> bool:
        """An empty mask for tissue that was not looked at would say that it has no nodule."""
        return not self.panes or not all(pane.refusal for pane in self.panes)


def segment(bundle: Bundle, grey: np.ndarray, scan_area: Box) -> Segmentation:
    description = bundle.description
    source = to_model_input(grey, description.preprocessing.image_size, scan_area)
    probability = bundle.probability(source.pixels)
    return to_mask(probability, source, description.threshold, description.min_area)


def predict_frame(bundle: Bundle, frame: Frame, spacing: Spacing | None = None) -> Prediction:
    ruler = Ruler(frame, spacing)
    panes, mask = [], np.zeros(frame.grey.shape, bool)
    areas = find_panes(frame.grey, frame.views)
    for area, is_overlaid in zip(areas, overlaid_panes(frame, areas), strict=True):
        if is_overlaid:
            panes.append(Pane(area, [], OVERLAID))
            continue
        result = segment(bundle, frame.grey, area.box)
        mask |= result.mask
        panes.append(Pane(area, measure(result, ruler)))
    return Prediction(frame, ruler, panes, mask)

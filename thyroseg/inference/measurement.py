"""From a mask to measured nodules."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from thyroseg.scans.box import Box
from thyroseg.scans.diameter import max_diameter
from thyroseg.scans.frame import Frame, Spacing
from thyroseg.scans.grid import Segmentation


@dataclass(frozen=True)
class Nodule:
    outline: np.ndarray
    """(N, 2) as x, y in the frame."""
    measurements: dict[str, Any]
    """By CSV column. Those in millimetres are absent without a calibration."""


class PixelSize(NamedTuple):
    spacing: Spacing
    source: str

    @property
    def cells(self) -> dict[str, Any]:
        across, down = (float(f"{step:.6g}") for step in self.spacing)
        return {"spacing_x_mm": across, "spacing_y_mm": down, "spacing_source": self.source}


class Ruler(NamedTuple):
    frame: Frame
    given: Spacing | None

    def at(self, x: float, y: float) -> PixelSize | None:
        """The file's own calibration, where it has one that agrees with itself, else the user's."""
        found = self.frame.calibrations_at(x, y)
        if found and np.allclose([each.spacing for each in found], found[0].spacing, rtol=1e-3):
            return PixelSize(found[0].spacing, found[0].source)
        if not self.given:
            return None
        across, down = self.given
        # One number cannot hold for both sides of a pixel that the file says is oblong.
        return PixelSize(
            Spacing(across, down * self.frame.aspect if down == across else down), "given"
        )


def measure(result: Segmentation, ruler: Ruler) -> list[Nodule]:
    """Largest first."""
    if not result.mask.any():
        return []
    x, y, across, down = cv2.boundingRect(result.mask.view(np.uint8))
    marked = Box(x, y, x + across, y + down).of(result.mask).view(np.uint8)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(marked)
    probability, nodules = result.probability, []
    for label in sorted(range(1, count), key=lambda label: -stats[label, cv2.CC_STAT_AREA]):
        left, top, width, height, area = stats[label].tolist()
        mask = labels[top : top + height, left : left + width] == label
        box = Box(left, top, left + width, top + height).moved(x, y)
        measurements: dict[str, Any] = {
            "area_px": area,
            "max_diameter_px": round(max_diameter(mask), 1),
            "height_px": height,
            "width_px": width,
            "height_to_width": round(ruler.frame.aspect * height / width, 3),
            "confidence": round(float(box.of(probability)[mask].mean()), 3),
        }
        if pixel := ruler.at(*(centres[label] + (x, y))):
            spacing = pixel.spacing
            measurements |= pixel.cells | {
                "area_mm2": round(area * spacing.x * spacing.y, 2),
                "max_diameter_mm": round(max_diameter(mask, spacing), 2),
                "height_mm": round(height * spacing.y, 2),
                "width_mm": round(width * spacing.x, 2),
                "height_to_width": round(height * spacing.y / (width * spacing.x), 3),
            }
        (outline,), _ = cv2.findContours(
            mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        nodules.append(Nodule(outline.reshape(-1, 2) + np.array(box[:2]), measurements))
    return nodules

"""From a mask to measured nodules."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thyroseg.errors import UserError
from thyroseg.scans.frame import Box, Frame, Spacing
from thyroseg.scans.grid import Segmentation
from thyroseg.scoring.diameter import max_diameter

MAX_SPACING_MM = 10


@dataclass(frozen=True)
class Nodule:
    outline: np.ndarray
    """(N, 2) as x, y in the frame."""
    measurements: dict[str, float]
    """By CSV column. Those in millimetres are absent without a calibration."""


def parse_spacing(text: str) -> Spacing:
    """`0.08` or `0.08x0.1`. No comma, which would be a decimal point to half the world."""
    try:
        values = [float(part) for part in text.lower().split("x")]
    except ValueError:
        values = [math.nan]
    if len(values) > 2 or not all(0 < value <= MAX_SPACING_MM for value in values):
        raise UserError(
            f"spacing {text!r}: give millimetres a pixel, as 0.08, or 0.08x0.1 for across x down"
        )
    return Spacing(values[0], values[-1])


def measure(result: Segmentation, frame: Frame, given_spacing: Spacing | None) -> list[Nodule]:
    """Largest first. The file's own calibration comes before `given_spacing`."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats(result.mask.view(np.uint8))
    nodules = []
    for label in sorted(range(1, count), key=lambda label: -stats[label, cv2.CC_STAT_AREA]):
        left, top, width, height, area = stats[label].tolist()
        box = Box(left, top, left + width, top + height)
        mask = box.of(labels) == label
        measurements = {
            "area_px": area,
            "max_diameter_px": round(max_diameter(mask), 1),
            "height_px": height,
            "width_px": width,
            "height_to_width": round(height / width, 3),
            "confidence": round(float(box.of(result.probability)[mask].mean()), 3),
        }
        spacing = _spacing_at(frame, *centres[label]) if frame.calibration else given_spacing
        if spacing:
            measurements |= {
                "area_mm2": round(area * spacing.x * spacing.y, 2),
                "max_diameter_mm": round(max_diameter(mask, spacing), 2),
                "height_mm": round(height * spacing.y, 2),
                "width_mm": round(width * spacing.x, 2),
                "height_to_width": round(height * spacing.y / (width * spacing.x), 3),
            }
        (outline,), _ = cv2.findContours(
            mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        nodules.append(Nodule(outline.reshape(-1, 2) + np.array([left, top]), measurements))
    return nodules


def _spacing_at(frame: Frame, x: float, y: float) -> Spacing | None:
    """None outside every calibrated region, and where overlapping regions disagree."""
    found = sorted(frame.spacings_at(x, y))
    return found[0] if found and np.allclose(found, found[0], rtol=1e-3) else None

"""A nodule's size, in pixels and in millimetres."""

from typing import Any, NamedTuple

from thyroseg.inference.nodule import Nodule
from thyroseg.scans.frame import Calibration, Spacing, find_calibration
from thyroseg.scans.shapes import measure_diameter


class PixelSize(NamedTuple):
    spacing: Spacing
    source: str

    @property
    def cells(self) -> dict[str, Any]:
        across, down = (float(f"{step:.6g}") for step in self.spacing)
        return {"spacing_x_mm": across, "spacing_y_mm": down, "spacing_source": self.source}


class Ruler(NamedTuple):
    calibration: tuple[Calibration, ...]
    aspect: float
    """Both as a `Frame` has them."""
    given: Spacing | None
    is_video: bool = False

    def at(self, x: float, y: float) -> PixelSize | None:
        """Finds the scale at a point: the file's own if it is clear, or else the user's."""
        if found := find_calibration(self.calibration, x, y):
            return PixelSize(found.spacing, found.source)
        if not self.given:
            return None
        across, down = self.given
        # One number cannot hold for both sides of a pixel that the file says is oblong.
        if across == down and self.is_video:
            across = down / self.aspect
        elif across == down:
            down = across * self.aspect
        return PixelSize(Spacing(across, down), "given")


def measure(nodule: Nodule, ruler: Ruler) -> dict[str, Any]:
    """Gives a nodule's sizes by their CSV columns. Millimetres need a calibration."""
    (x, y), width, height = nodule.centre, nodule.box.width, nodule.box.height
    in_pixels = {
        "area_px": nodule.area,
        "max_diameter_px": round(measure_diameter(nodule.mask), 1),
        "height_px": height,
        "width_px": width,
        "height_to_width": round(ruler.aspect * height / width, 3),
        "centre_x_px": round(x, 1),
        "centre_y_px": round(y, 1),
    }
    if not (pixel := ruler.at(x, y)):
        return in_pixels
    spacing = pixel.spacing
    return {
        **in_pixels,
        **pixel.cells,
        "area_mm2": round(nodule.area * spacing.x * spacing.y, 2),
        "max_diameter_mm": round(measure_diameter(nodule.mask, spacing), 2),
        "height_mm": round(height * spacing.y, 2),
        "width_mm": round(width * spacing.x, 2),
        "height_to_width": round(height * spacing.y / (width * spacing.x), 3),
    }

"""A DICOM file's frames in 8 bits, as a viewer shows them, on one scale for the whole loop."""

from collections.abc import Callable, Iterator

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from thyroseg.scans.depth import GreyScale
from thyroseg.scans.dicom.geometry import find_holder


def apply_display(
    dataset: Dataset, decoded: Callable[[], Iterator[np.ndarray]], as_mask: bool
) -> Iterator[np.ndarray]:
    """Yields the frames in the brightness and the colours that a viewer shows.

    Each call of `decoded` goes through the stored frames from the first.
    """
    frames, kind = decoded(), dataset.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        palette = _read_palette(dataset)
        return (palette[pixels] for pixels in frames)
    window = _read_window(dataset) if kind.startswith("MONOCHROME") and not as_mask else None
    if window and _fits(window, next(decoded())):
        frames = map(window.applied, frames)
    elif dataset.BitsAllocated > 8 or dataset.get("PixelRepresentation"):
        frames = map(GreyScale.of(decoded(), as_mask).applied, frames)
    return (255 - pixels for pixels in frames) if kind == "MONOCHROME1" else frames


def _read_palette(dataset: Dataset) -> np.ndarray:
    """Reads the palette. Its entries have 16 bits as a rule, of which some makers fill only 8."""
    indices = np.arange(2**dataset.BitsStored, dtype=f"u{dataset.BitsAllocated // 8}")
    colours = apply_color_lut(indices, dataset)[..., :3]
    return GreyScale.of([colours], as_mask=True).applied(colours)


def _read_window(dataset: Dataset) -> GreyScale | None:
    """Reads the first window, in stored values."""
    window = find_holder(dataset, "FrameVOILUTSequence")
    if window.get("WindowCenter") is None or window.get("WindowWidth") is None:
        return None
    centre, width = (
        float(np.ravel(window[key].value)[0]) for key in ("WindowCenter", "WindowWidth")
    )
    rescale = find_holder(dataset, "PixelValueTransformationSequence")
    slope, intercept = rescale.get("RescaleSlope") or 1, rescale.get("RescaleIntercept") or 0
    shown = GreyScale.of_window(centre, width)
    return GreyScale((shown.black - intercept) / slope, shown.step / slope) if width > 1 else None


def _fits(window: GreyScale, pixels: np.ndarray) -> bool:
    """Tells whether a window suits the pixels. A stock one may leave the tissue black or white."""
    tissue = pixels[(pixels > pixels.min()) & (pixels < pixels.max()) & (pixels != pixels[0, 0])]
    if not tissue.size:
        return True
    middle, bright = window.applied(np.percentile(tissue, [50, 95]))
    return bool(middle < 255 and bright >= 20)

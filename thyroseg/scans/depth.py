"""Brings deep pixels to 8 bits, by one scale for a whole file."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from thyroseg.scans.frame import UnreadableScan


class GreyScale(NamedTuple):
    black: float
    step: float
    """The stored values that make one grey level."""

    @classmethod
    def of(cls, frames: Iterable[np.ndarray], as_mask: bool = False) -> Self:
        """Goes by the values, since files keep 10, 12 or 14 bits in 16 without saying so."""
        black, brightest, is_fraction = 0.0, 0.0, True
        for pixels in frames:
            if not np.isfinite(pixels).all():
                raise UnreadableScan("its pixels hold NaN or infinite values")
            is_fraction &= pixels.dtype.kind == "f"
            is_plain = as_mask or is_fraction
            black = min(black, float(pixels.min()))
            brightest = max(
                brightest, float(pixels.max()) if is_plain else _find_brightest_echo(pixels)
            )
        if is_fraction and brightest - black <= 1:
            return cls(black - 0.5 / 255, 1 / 255)
        bits = round(brightest - black).bit_length()
        return cls(black - 0.5, 2 ** max(bits + bits % 2 - 8, 0))

    @classmethod
    def of_window(cls, centre: float, width: float) -> Self:
        """Makes the scale of DICOM's linear window, PS3.3 C.11.2.1.2."""
        step = (width - 1) / 255
        return cls(centre - width / 2 - step / 2, step)

    def applied(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels.astype(np.float64) - self.black) / self.step).clip(0, 255).astype(np.uint8)


def _find_brightest_echo(pixels: np.ndarray) -> float:
    """Passes over text and bars, which may be at full white, far above all of the tissue."""
    white = int(pixels.max())
    at_white = np.count_nonzero(pixels == white)
    lit = pixels[(pixels > 0) & (pixels < white) & (pixels != pixels[0, 0])]
    for limit in (2**bits for bits in (8, 10, 12, 14) if 2**bits <= white // 2):
        above = lit[lit >= limit]
        # A letter's soft edges spread evenly up to white. Echoes would crowd just above the limit.
        drawn = at_white + above.size
        is_sparse = above.size <= lit.size / 10 and np.count_nonzero(above < 2 * limit) < drawn / 4
        if is_sparse and at_white > drawn / 20:
            return float(lit[lit < limit].max(initial=0))
    return white

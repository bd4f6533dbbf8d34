"""Finds the edge where two pictures meet. Within one picture, no edge is as straight and sharp."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from thyroseg.scans.shapes import row

LINES = 160
THIN_LINE, NEARBY = 7, 5
NARROWEST_SHARE = 0.2
# Single scans seldom have these shapes, so there a shorter stretch of edge is enough.
WIDE, TALL = 1.6, 1.5
END_TO_END = 0.92
ALONE = 2.5
# The grey levels that a cyst's fluid spans, and the rows by which its floor sags.
FLUID, LEAST_SAG = 6, 4


class Jumps(NamedTuple):
    """Each is (lines, columns): the change from one column to the next."""

    any: np.ndarray
    lasting: np.ndarray
    """Without thin lines: a caliper or a Doppler box has the same picture on both sides."""
    before: np.ndarray
    after: np.ndarray
    """The usual change a few columns away."""

    @classmethod
    def across(cls, grey: np.ndarray) -> Self:
        lines = np.ascontiguousarray(grey[:: math.ceil(len(grey) / LINES)])
        unlined = cv2.morphologyEx(lines, cv2.MORPH_OPEN, row(THIN_LINE))
        unlined = cv2.morphologyEx(unlined, cv2.MORPH_CLOSE, row(THIN_LINE))
        changes = _changes(lines)
        usual = cv2.blur(changes, (NEARBY, 1))
        return cls(changes, _changes(unlined), *(np.roll(usual, n, 1) for n in (NEARBY, -NEARBY)))

    def share(self, sharp: np.ndarray) -> np.ndarray:
        """For each column, of the lines that show anything there."""
        shown = (np.maximum(np.maximum(self.before, self.after), self.any) > 1).sum(0)
        return np.asarray(sharp.sum(0) / np.maximum(shown, 0.4 * len(sharp)))


def upright_seam(grey: np.ndarray) -> int | None:
    """The first column of the right-hand picture."""
    jumps = Jumps.across(grey)
    calmer, busier = np.minimum(jumps.before, jumps.after), np.maximum(jumps.before, jumps.after)
    between_tissue = jumps.share(jumps.lasting > 2 * busier + 1)
    beside_a_gap = jumps.share(jumps.lasting > 4 * calmer + 3)
    step = np.maximum(between_tissue, beside_a_gap)
    sharp = jumps.any > 2 * busier + 1
    if grey.shape[1] < WIDE * len(grey):
        return _strongest(step / 0.38, sharp.mean(0) / END_TO_END)
    # Unlike a Doppler box's side, a dividing line is near the middle and runs up through the skin.
    line = np.minimum(jumps.share(sharp), sharp[: len(sharp) // 16].mean(0))
    return _strongest(step / 0.24, line * (_off_centre(line) < 0.3) / 0.6)


def level_seam(grey: np.ndarray) -> int | None:
    """The first row of the lower picture, whose skin starts below the other's quiet far field."""
    jumps = Jumps.across(grey.T)
    step = jumps.share(jumps.lasting > 4 * jumps.before + 2)
    skin_follows = jumps.after.mean(0) > 1.5 * jumps.before.mean(0)
    line = (jumps.any > 2 * jumps.before + 1).mean(0) * skin_follows
    if len(grey) > TALL * grey.shape[1]:
        return _strongest(
            step / 0.25, line / 0.55, jumps.share(jumps.any > 4 * jumps.before + 2) / 0.4
        )
    # Fascia and focal zones make level edges too, so it takes more, unless it halves the picture.
    return _strongest(step / 0.6, line / np.where(_off_centre(line) < 0.12, 0.78, END_TO_END))


def starts_abruptly(grey: np.ndarray) -> bool:
    """Under empty rows, a picture sets in at once, flat or curved. A cyst's far wall fades in."""
    lit = grey[:-12].astype(int) > int(np.median(grey[0])) + 8
    columns = np.flatnonzero(lit.any(0))
    onset = grey[lit.argmax(0)[columns] + np.arange(12)[:, None], columns]
    at_once = onset[:2].max(0) > np.maximum(0.6 * onset.max(0), grey[0, columns] + 20.0)
    lasts = np.median(onset, axis=0) > grey[0, columns] + 12.0
    return bool((at_once & lasts).sum() > 0.4 * len(columns))


def is_cyst_floor(grey: np.ndarray, line: int) -> bool:
    """Tells whether the edge at that row is the floor of a wide cyst, and no second picture's top.

    Both are sharp and lie under empty rows. A picture's top is level, or a fan's, which falls
    away to both sides. A floor is one smooth bowl.
    """
    reach = len(grey) // 4
    # The median takes out any caliper's line across the cyst.
    band = cv2.medianBlur(
        np.ascontiguousarray(grey[max(line - reach, 0) : line + reach]), THIN_LINE
    )
    above = band[: min(line, reach)]
    is_fluid = band <= np.percentile(above[-12:].min(0), 30) + FLUID
    # Each column's floor is the first echo under the row that holds the most fluid.
    widest = int(is_fluid[: len(above)].sum(1).argmax())
    columns = np.flatnonzero(is_fluid[widest] & ~is_fluid[widest:].all(0))
    if len(columns) < grey.shape[1] / 2:
        return False
    floor, x = is_fluid[widest:, columns].argmin(0), columns / grey.shape[1]
    is_on_curve = np.ones(len(x), bool)
    for _ in range(3):  # A shadow under the cyst breaks its floor, so the worst columns drop out.
        curve = np.polyfit(x[is_on_curve], floor[is_on_curve], 2)
        errors = np.abs(np.polyval(curve, x) - floor)
        is_on_curve = errors <= np.percentile(errors, 60)
    sag = -curve[0] / 4
    is_level = np.mean(np.abs(floor - np.median(floor)) <= 1) > 0.5
    return bool(not is_level and sag > LEAST_SAG and np.median(errors) < 1 + sag / 20)


def _off_centre(columns: np.ndarray) -> np.ndarray:
    """0 in the middle, and 1 at either end."""
    return np.abs(np.linspace(-1, 1, len(columns)))


def _changes(lines: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.absdiff(lines[:, 1:], lines[:, :-1]).astype(np.float32), (1, 3))


def _strongest(*strengths: np.ndarray) -> int | None:
    """A strength over 1 is a seam, if it stands alone: JPEG's blocks have edges everywhere."""
    strength = np.max(strengths, axis=0)
    edge = round(NARROWEST_SHARE * len(strength))
    best = edge + int(strength[edge:-edge].argmax())
    return best + 1 if strength[best] > max(1, ALONE * np.percentile(strength, 95)) else None

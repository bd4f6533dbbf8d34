"""Finds the edge where two pictures meet. Within one picture, no edge is as straight and sharp."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from thyroseg.scans.shapes import row

# So many rows are sampled, whatever the picture's height.
LINES = 160
# Pixels. A caliper or a Doppler box is thinner than the first. The second is "a few columns away".
THIN_LINE, NEARBY = 7, 5
# No scanner gives one pane of two a smaller share of the screen.
NARROWEST_SHARE = 0.2
# Single scans seldom have these shapes, so there a shorter stretch of edge is enough.
WIDE, TALL = 1.6, 1.5
# A share of the rows. Where fewer show anything, a short edge would pass for a seam.
FEWEST_SHOWN = 0.4
# The shares of an edge's length that must be sharp. A step has another picture beyond it, and a
# line may have the same. The first two pairs are for a picture of usual shape.
UPRIGHT_STEP, END_TO_END = 0.38, 0.92
# Fascia and focal zones make level edges too, so it takes more, unless it halves the picture.
LEVEL_STEP, HALVING_LINE = 0.6, 0.78
WIDE_STEP, WIDE_LINE = 0.24, 0.6
TALL_STEP, TALL_LINE, TALL_JUMP = 0.25, 0.55, 0.4
# How far off centre a dividing line may lie, and a line that halves, where 1 is the picture's end.
NEAR_THE_MIDDLE, IN_THE_MIDDLE = 0.3, 0.12
# A lower picture's skin changes this many times as much as the far field above it.
SKIN_OVER_FAR_FIELD = 1.5
# A seam is so many times as strong as all but the strongest 5% of columns.
ALONE, USUAL_PERCENT = 2.5, 95
# A picture's top is judged on so many rows, from where it is this much brighter than the gap.
ONSET_ROWS, FIRST_ECHO = 12, 8
# Its first two rows have this share of its peak and rise so many levels, and it stays lit by the
# third figure. That must hold in this share of the columns, as a fan's top is narrow.
ONSET_SHARE, ONSET_RISE, LASTING_RISE, ABRUPT_COLUMNS = 0.6, 20.0, 12.0, 0.4
# The grey levels that a cyst's fluid spans, and the rows by which its floor sags.
FLUID, LEAST_SAG = 6, 4
# The fluid's level is taken from the darker columns of so many rows above the edge.
FLUID_ROWS, FLUID_PERCENT = 12, 30
# A shadow under a cyst breaks its floor, so only this percentage of the columns is fitted.
FITTED_PERCENT = 60
# A smooth bowl strays from its curve by a row, and by one more for each so many rows of sag.
SAG_FOR_A_ROW = 20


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
        changes = _measure_changes(lines)
        usual = cv2.blur(changes, (NEARBY, 1))
        return cls(
            changes, _measure_changes(unlined), *(np.roll(usual, n, 1) for n in (NEARBY, -NEARBY))
        )

    def share(self, sharp: np.ndarray) -> np.ndarray:
        """Gives the share of each column's lines that are sharp, of those that show anything."""
        shown = (np.maximum(np.maximum(self.before, self.after), self.any) > 1).sum(0)
        return np.asarray(sharp.sum(0) / np.maximum(shown, FEWEST_SHOWN * len(sharp)))


def find_upright_seam(grey: np.ndarray) -> int | None:
    """Finds the first column of the right-hand picture."""
    jumps = Jumps.across(grey)
    calmer, busier = np.minimum(jumps.before, jumps.after), np.maximum(jumps.before, jumps.after)
    between_tissue = jumps.share(jumps.lasting > 2 * busier + 1)
    beside_a_gap = jumps.share(jumps.lasting > 4 * calmer + 3)
    step = np.maximum(between_tissue, beside_a_gap)
    sharp = jumps.any > 2 * busier + 1
    if grey.shape[1] < WIDE * len(grey):
        return _pick_seam(step / UPRIGHT_STEP, sharp.mean(0) / END_TO_END)
    # Unlike a Doppler box's side, a dividing line is near the middle and runs up through the skin.
    line = np.minimum(jumps.share(sharp), sharp[: len(sharp) // 16].mean(0))
    return _pick_seam(
        step / WIDE_STEP, line * (_measure_off_centre(line) < NEAR_THE_MIDDLE) / WIDE_LINE
    )


def find_level_seam(grey: np.ndarray) -> int | None:
    """Finds the first row of the lower picture, whose skin starts under a quiet far field."""
    jumps = Jumps.across(grey.T)
    step = jumps.share(jumps.lasting > 4 * jumps.before + 2)
    skin_follows = jumps.after.mean(0) > SKIN_OVER_FAR_FIELD * jumps.before.mean(0)
    line = (jumps.any > 2 * jumps.before + 1).mean(0) * skin_follows
    if len(grey) > TALL * grey.shape[1]:
        return _pick_seam(
            step / TALL_STEP,
            line / TALL_LINE,
            jumps.share(jumps.any > 4 * jumps.before + 2) / TALL_JUMP,
        )
    needed = np.where(_measure_off_centre(line) < IN_THE_MIDDLE, HALVING_LINE, END_TO_END)
    return _pick_seam(step / LEVEL_STEP, line / needed)


def starts_abruptly(grey: np.ndarray) -> bool:
    """Tells whether a picture sets in at once under empty rows. A cyst's far wall fades in."""
    lit = grey[:-ONSET_ROWS].astype(int) > int(np.median(grey[0])) + FIRST_ECHO
    columns = np.flatnonzero(lit.any(0))
    onset = grey[lit.argmax(0)[columns] + np.arange(ONSET_ROWS)[:, None], columns]
    at_once = onset[:2].max(0) > np.maximum(
        ONSET_SHARE * onset.max(0), grey[0, columns] + ONSET_RISE
    )
    lasts = np.median(onset, axis=0) > grey[0, columns] + LASTING_RISE
    return bool((at_once & lasts).sum() > ABRUPT_COLUMNS * len(columns))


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
    is_fluid = band <= np.percentile(above[-FLUID_ROWS:].min(0), FLUID_PERCENT) + FLUID
    # Each column's floor is the first echo under the row that holds the most fluid.
    widest = int(is_fluid[: len(above)].sum(1).argmax())
    columns = np.flatnonzero(is_fluid[widest] & ~is_fluid[widest:].all(0))
    if len(columns) < grey.shape[1] / 2:
        return False
    floor, x = is_fluid[widest:, columns].argmin(0), columns / grey.shape[1]
    is_on_curve = np.ones(len(x), bool)
    for _ in range(3):
        curve = np.polyfit(x[is_on_curve], floor[is_on_curve], 2)
        errors = np.abs(np.polyval(curve, x) - floor)
        is_on_curve = errors <= np.percentile(errors, FITTED_PERCENT)
    sag = -curve[0] / 4
    is_level = np.mean(np.abs(floor - np.median(floor)) <= 1) > 0.5
    return bool(not is_level and sag > LEAST_SAG and np.median(errors) < 1 + sag / SAG_FOR_A_ROW)


def _measure_off_centre(columns: np.ndarray) -> np.ndarray:
    """Gives 0 in the middle, and 1 at either end."""
    return np.abs(np.linspace(-1, 1, len(columns)))


def _measure_changes(lines: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.absdiff(lines[:, 1:], lines[:, :-1]).astype(np.float32), (1, 3))


def _pick_seam(*strengths: np.ndarray) -> int | None:
    """Picks a strength over 1 that stands alone, since JPEG's blocks have edges everywhere."""
    strength = np.max(strengths, axis=0)
    edge = round(NARROWEST_SHARE * len(strength))
    best = edge + int(strength[edge:-edge].argmax())
    return (
        best + 1
        if strength[best] > max(1, ALONE * np.percentile(strength, USUAL_PERCENT))
        else None
    )

"""Erases burnt-in calipers and draws false ones, so that a model cannot rely on them."""

import cv2
import numpy as np

# In grey levels. Shrinking a scan to the model's grid dims its thin marks.
BRIGHT, ABOVE_SURROUNDINGS = 140, 70
NEAR_OUTLINE = 0.03
ARM, DOT_SPACING = (0.008, 0.02), (0.012, 0.03)
LENGTH = (0.08, 0.5)
OVERSAMPLING = 2


def erase_calipers(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Flattens thin bright marks near the outline. Those inside may be calcifications."""
    thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    marks = (image >= BRIGHT) & (thin >= ABOVE_SURROUNDINGS)
    reach = 2 * round(NEAR_OUTLINE * len(image)) + 1
    marks &= cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((reach, reach), np.uint8)) > 127
    covered = cv2.dilate(marks.view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.inpaint(image, covered, 2, cv2.INPAINT_TELEA)


def draw_false_calipers(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws one or two measurements anywhere: marks at the ends, and maybe dots between."""
    side = OVERSAMPLING * len(image)
    ink = np.zeros((side, side), np.uint8)
    centre, angle = rng.uniform(0.15, 0.85, 2) * side, rng.normal(0, 0.4)
    arm, dotted = round(rng.uniform(*ARM) * side), rng.random() < 0.5
    for turn in range(rng.integers(1, 3)):
        heading = angle + turn * np.pi / 2
        length = rng.uniform(*LENGTH) * side
        half = length / 2 * np.array([np.cos(heading), np.sin(heading)])
        shape = (cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS)[rng.integers(2)]
        for end in (centre - half, centre + half):
            cv2.drawMarker(ink, end.astype(int).tolist(), 255, shape, 2 * arm, max(1, side // 250))
        dots = round(length / (rng.uniform(*DOT_SPACING) * side)) if dotted else 0
        for dot in np.linspace(centre - half, centre + half, dots):
            cv2.circle(ink, dot.astype(int).tolist(), side // 400, 255, cv2.FILLED)
    cover = cv2.resize(ink, image.shape, interpolation=cv2.INTER_AREA) / np.float32(255)
    return np.asarray(image + cover * (rng.uniform(190, 255) - image), np.uint8)

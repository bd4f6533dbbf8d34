"""Makes a scan look as if another scanner, or other settings, had taken it.

Each function takes and gives (S, S) uint8. Lengths are shares of the side, so that a recipe means
the same at any size.
"""

import cv2
import numpy as np

GRAIN = (0.001, 0.005)
SURROUNDINGS = 0.04
MOST_FADING = 0.7


def speckled(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal(image.shape, np.float32)
    across, down = rng.uniform(*GRAIN, 2) * len(image)
    grains = cv2.GaussianBlur(noise, (0, 0), sigmaX=across, sigmaY=down)
    return _as_pixels(image * (1 + grains * (rng.uniform(0, most) / grains.std())))


def blurred(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(most / 4, most) * len(image))


def shaded(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    """A gain that changes smoothly with depth and across, as the sliders and shadows make it."""
    knots = rng.uniform(1 - most, 1 + most, (4, 2)).astype(np.float32)
    return _as_pixels(image * cv2.resize(knots, image.shape))


def faded(image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Moves the nodules' mean brightness toward that of the tissue around them."""
    inside = mask > 127
    reach = 2 * round(SURROUNDINGS * len(image)) + 1
    around = cv2.dilate(inside.view(np.uint8), np.ones((reach, reach), np.uint8)) > inside
    if not around.any():
        return image
    change = (image[around].mean() - image[inside].mean()) * rng.uniform(0, MOST_FADING)
    # A sharp edge would give the outline away.
    soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.004, 0.012) * len(image))
    return _as_pixels(image + soft * np.float32(change / 255))


def _as_pixels(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)

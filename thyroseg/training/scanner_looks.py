"""Makes a scan look as if another scanner had taken it, or as if it showed another nodule.

Each picture is (S, S) uint8. Lengths are shares of the side, so that a recipe means the same at
any size.
"""

import cv2
import numpy as np

GRAIN = (0.001, 0.005)
SURROUNDINGS = 0.04
MOST_FADING = 0.7
GRAFT_MARGIN = 0.045
# The warp is drawn at so many points a side. albumentations' own blurs a whole field of noise.
KNOTS = 5


def add_speckle(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    """Multiplies the picture by grainy noise."""
    noise = rng.standard_normal(image.shape, np.float32)
    across, down = rng.uniform(*GRAIN, 2) * len(image)
    grains = cv2.GaussianBlur(noise, (0, 0), sigmaX=across, sigmaY=down)
    return _round_to_pixels(image * (1 + grains * (rng.uniform(0, most) / grains.std())))


def blur(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    """Blurs the picture, by up to `most` of its side."""
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(most / 4, most) * len(image))


def shade(image: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
    """Applies a gain that changes smoothly with depth and across, as sliders make it."""
    knots = rng.uniform(1 - most, 1 + most, (4, 2)).astype(np.float32)
    return _round_to_pixels(image * cv2.resize(knots, image.shape))


def fade_nodules(image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Moves the nodules' mean brightness toward that of the tissue around them."""
    inside = mask > 127
    reach = 2 * round(SURROUNDINGS * len(image)) + 1
    around = cv2.dilate(inside.view(np.uint8), np.ones((reach, reach), np.uint8)) > inside
    if not around.any():
        return image
    change = (image[around].mean() - image[inside].mean()) * rng.uniform(0, MOST_FADING)
    # A sharp edge would give the outline away.
    soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.004, 0.012) * len(image))
    return _round_to_pixels(image + soft * np.float32(change / 255))


def graft_nodules(image: np.ndarray, donor: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Pastes the donor's nodules in, with enough tissue that no seam is an outline."""
    reach = 2 * round(GRAFT_MARGIN * len(image)) + 1
    around = cv2.blur(cv2.dilate(mask, np.ones((reach, reach), np.uint8)), (reach, reach))
    return _round_to_pixels(image + (donor - image.astype(np.float32)) * (around / np.float32(255)))


def _round_to_pixels(values: np.ndarray) -> np.ndarray:
    """Rounds and clips to uint8."""
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


def bend(
    image: np.ndarray, mask: np.ndarray, most: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Moves the pixels smoothly, by about `most` of the side, as a probe's pressure does."""
    side = len(image)
    knots = rng.uniform(-most * side, most * side, (KNOTS, KNOTS, 2)).astype(np.float32)
    shifts = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    rows, columns = np.indices((side, side), np.float32)
    sources = columns + shifts[..., 0], rows + shifts[..., 1]
    return (
        cv2.remap(image, *sources, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        cv2.remap(mask, *sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
    )

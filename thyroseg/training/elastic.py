"""An elastic warp. albumentations' own blurs a whole field of noise for each sample."""

import cv2
import numpy as np

KNOTS = 5


def bent(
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

"""Stretches a picture to a square."""

import cv2
import numpy as np


def resize_to_square(pixels: np.ndarray, size: int) -> np.ndarray:
    """One axis at a time: averaging where it shrinks, so speckle does not alias, else bilinear."""
    height, width = pixels.shape
    for target, shrinks in (((size, height), width > size), ((size, size), height > size)):
        pixels = cv2.resize(
            pixels, target, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
    return pixels

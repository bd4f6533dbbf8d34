"""Kernels and outlines that the searches in a picture share."""

import cv2
import numpy as np


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def row(length: int) -> np.ndarray:
    return np.ones((1, length), np.uint8)


def border_of(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def outlines_of(mask: np.ndarray) -> list[np.ndarray]:
    """The outer outline of each patch of a boolean mask."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return list(outlines)

"""Synthetic clips: a still that drifts, turns and swells as under a hand, with fresh speckle."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import av
import cv2
import numpy as np

FRAMES_A_SECOND = 25
# The most in each direction: a share of the picture, degrees, and a share of its size.
DRIFT, TURN, SWELL = 0.05, 3, 0.04
SPECKLE = 0.15


def movements(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """An affine matrix for each frame. The first frame is where the still was."""
    periods, signs = rng.uniform(20, 60, 4), rng.choice([-1, 1], 4)
    matrices = []
    for number in range(count):
        across, down, turn, swell = signs * np.sin(2 * np.pi * number / periods)
        centre = shape[1] / 2, shape[0] / 2
        matrix = cv2.getRotationMatrix2D(centre, TURN * turn, 1 + SWELL * swell)
        matrix[:, 2] += DRIFT * across * shape[1], DRIFT * down * shape[0] / 2
        matrices.append(matrix)
    return matrices


def moved(pixels: np.ndarray, matrix: np.ndarray, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
    return cv2.warpAffine(pixels, matrix, pixels.shape[::-1], borderMode=border)


def clip_of(
    grey: np.ndarray, matrices: Iterable[np.ndarray], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    for matrix in matrices:
        noise = rng.standard_normal(grey.shape, np.float32)
        grains = cv2.GaussianBlur(noise, (0, 0), 0.003 * grey.shape[1])
        speckled = moved(grey, matrix) * (1 + SPECKLE * grains / grains.std())
        yield np.rint(speckled).clip(0, 255).astype(np.uint8)


def write_video(
    target: Path | IO[bytes],
    frames: Iterable[np.ndarray],
    container: str = "mp4",
    codec: str = "libx264",
    **options: str,
) -> None:
    """Frames are grey or RGB, with even sides."""
    with av.open(target, "w", format=container) as output:
        stream: Any = output.add_stream(codec, FRAMES_A_SECOND, options)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, pixels in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            rgb: Any = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        output.mux(stream.encode())

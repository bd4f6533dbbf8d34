"""Seeded speckle phantoms of a neck, with gland and nodule masks. They are not real anatomy."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from thyroseg.parallel import in_threads
from thyroseg.sources.raw import GLANDS, Manifest, Sample, numbered_sample, write_manifest

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Phantom:
    image: np.ndarray
    gland: np.ndarray
    nodule: np.ndarray


def make_phantom(seed: int, shape: tuple[int, int] | None = None) -> Phantom:
    rng = np.random.default_rng(seed)
    height, width = shape or (int(rng.integers(220, 320)), int(rng.integers(280, 400)))
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")

    def noise(sigma_x: float, sigma_y: float) -> np.ndarray:
        white = rng.standard_normal((height, width), np.float32)
        smooth = cv2.GaussianBlur(white, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
        return np.asarray(smooth / smooth.std())

    def blob(centre_x: float, centre_y: float, half_width: float, half_height: float) -> np.ndarray:
        across, down = (x - centre_x) / half_width, (y - centre_y) / half_height
        angle = np.arctan2(down, across)
        wobble = sum(
            rng.uniform(0, 0.05) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4)
        )
        return np.asarray(np.hypot(across, down) < 1 + wobble)

    echo = 0.3 * np.exp(0.45 * noise(width / 14, 1.6))  # Layers of muscle and fascia.
    echo[y < rng.uniform(0.04, 0.08)] *= 2.4  # Skin.
    gland_x, gland_y = rng.uniform(0.45, 0.55), rng.uniform(0.47, 0.55)
    gland = blob(gland_x, gland_y, rng.uniform(0.4, 0.48), rng.uniform(0.27, 0.32))
    gland_echo = rng.uniform(0.5, 0.7)
    echo[gland] = gland_echo
    # A dark vessel outside the gland, so that darkness alone does not mark a nodule.
    echo[blob(rng.choice([0.07, 0.93]), rng.uniform(0.75, 0.85), 0.07, 0.08) & ~gland] = 0.05
    radius = rng.uniform(0.07, 0.17)
    centre = gland_x + rng.uniform(-0.18, 0.18), gland_y + rng.uniform(-0.08, 0.08)
    nodule = blob(*centre, radius, radius * rng.uniform(0.8, 1.2)) & gland
    echo[nodule] = gland_echo * rng.uniform(0.2, 0.55)

    # Speckle is the magnitude of a complex field that the probe has blurred.
    speckle = np.hypot(noise(1.5, 0.6), noise(1.5, 0.6))
    brightness = cv2.GaussianBlur(echo, (0, 0), 1.2) * np.sqrt(speckle) * np.exp(-0.8 * y**2)
    image = (8 + 215 * brightness).clip(0, 255).astype(np.uint8)
    return Phantom(image, gland, nodule)


def generate_phantoms(raw: Path, count: int, glands: bool = False) -> Manifest:
    tests = round(count * TEST_SHARE)
    trainval = [numbered_sample("trainval", index, ".png") for index in range(count - tests)]
    test = [numbered_sample("test", index, ".png") for index in range(tests)]
    if glands:
        # Other phantoms, as TG3K's scans are not TN3K's.
        _write(raw / GLANDS, trainval, first_seed=count, mask_of=attrgetter("gland"))
    return _write(raw, trainval + test, first_seed=0, mask_of=attrgetter("nodule"))


def _write(
    raw: Path, samples: list[Sample], first_seed: int, mask_of: Callable[[Phantom], np.ndarray]
) -> Manifest:
    for kind in ("images", "masks"):
        (raw / kind).mkdir(parents=True)

    def write(numbered: tuple[int, Sample]) -> Sample:
        seed, sample = numbered
        phantom = make_phantom(seed)
        for kind, pixels in (("images", phantom.image), ("masks", mask_of(phantom))):
            Image.fromarray(pixels).save(raw / kind / sample.file, compress_level=1)
        return sample

    written = list(in_threads(write, enumerate(samples, first_seed)))
    return write_manifest(raw, "phantom", "generated phantoms, not real scans", written)

"""A recipe's augmentations, in order. The only module that uses albumentations."""

import os

import cv2
import numpy as np

from thyroseg.settings.train import Augmentation
from thyroseg.training.calipers import with_false_calipers, without_calipers
from thyroseg.training.scanner_looks import bend, blurred, faded, shaded, speckled
from thyroseg.training.windows import around_nodules, beside_nodules, enlarged

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # It calls the network on import otherwise.
import albumentations as A

# Warping softens speckle, and a model that only saw it soft under-segments sharp scans.
WARPED_SHARE = 0.75
BENT_SHARE = 0.5
# Texture is evidence, so most samples keep theirs.
RETEXTURED_SHARE = 0.25


class Augmenter:
    def __init__(self, settings: Augmentation) -> None:
        self.settings = settings
        self.pipeline = A.Compose(
            _transforms(settings), strict=True, mask_interpolation=cv2.INTER_LINEAR
        )

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # One seed for the whole pipeline would give every transform the same draws.
        seeds = np.random.SeedSequence(seed).generate_state(len(self.pipeline.transforms))
        for transform, own_seed in zip(self.pipeline.transforms, seeds.tolist(), strict=True):
            transform.set_random_seed(own_seed)
        rng = np.random.default_rng((seed, 1))
        image, mask = self._with_other_content(image, mask, rng)
        if self.settings.elastic and rng.random() < BENT_SHARE:
            image, mask = bend(image, mask, self.settings.elastic, rng)
        result = self.pipeline(image=image, mask=mask)
        return self._with_other_texture(result["image"], rng), result["mask"]

    def _with_other_content(
        self, image: np.ndarray, mask: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        settings, window = self.settings, None
        if rng.random() < settings.erase_calipers:
            image = without_calipers(image, mask)
        if rng.random() < settings.fade:
            image = faded(image, mask, rng)
        if rng.random() < settings.false_calipers:
            image = with_false_calipers(image, rng)
        if rng.random() < settings.nodule_free:
            window = beside_nodules(mask, rng)
        elif rng.random() < settings.close_up:
            window = around_nodules(mask, rng)
        return (enlarged(image, window), enlarged(mask, window)) if window else (image, mask)

    def _with_other_texture(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        settings = self.settings
        for change, most in (
            (shaded, settings.shading),
            (blurred, settings.blur),
            (speckled, settings.speckle),
        ):
            if most and rng.random() < RETEXTURED_SHARE:
                image = change(image, most, rng)
        return image


def _transforms(settings: Augmentation) -> list[A.BasicTransform]:
    def within(limit: float, of: float = 0) -> tuple[float, float]:
        return of - limit, of + limit

    transforms = [
        A.HorizontalFlip(p=settings.horizontal_flip),
        A.VerticalFlip(p=settings.vertical_flip),
    ]
    if settings.rotate_degrees or settings.zoom or settings.shift:
        transforms.append(
            A.Affine(
                rotate=within(settings.rotate_degrees),
                scale=within(settings.zoom, of=1),
                translate_percent=within(settings.shift),
                keep_ratio=False,
                interpolation=cv2.INTER_CUBIC,
                p=WARPED_SHARE,
            )
        )
    if settings.brightness or settings.contrast:
        transforms.append(
            A.RandomBrightnessContrast(within(settings.brightness), within(settings.contrast), p=1)
        )
    if settings.gamma:
        transforms.append(A.RandomGamma(within(100 * settings.gamma, of=100), p=1))
    if settings.noise:
        transforms.append(A.GaussNoise(std_range=(0, settings.noise), p=1))
    return transforms

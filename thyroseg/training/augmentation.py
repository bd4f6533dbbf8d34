"""A recipe's augmentations, in order. The only module that uses albumentations."""

import os

import cv2
import numpy as np

from thyroseg.settings.train import Augmentation
from thyroseg.training.calipers import draw_false_calipers, erase_calipers
from thyroseg.training.scanner_looks import add_speckle, bend, blur, fade_nodules, shade
from thyroseg.training.windows import draw_window_around, draw_window_beside, enlarge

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
            _list_transforms(settings), strict=True, mask_interpolation=cv2.INTER_LINEAR
        )

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # One seed for the whole pipeline would give every transform the same draws.
        seeds = np.random.SeedSequence(seed).generate_state(len(self.pipeline.transforms))
        for transform, own_seed in zip(self.pipeline.transforms, seeds.tolist(), strict=True):
            transform.set_random_seed(own_seed)
        rng = np.random.default_rng((seed, 1))
        image, mask = self._change_content(image, mask, rng)
        if self.settings.elastic and rng.random() < BENT_SHARE:
            image, mask = bend(image, mask, self.settings.elastic, rng)
        result = self.pipeline(image=image, mask=mask)
        return self._change_texture(result["image"], rng), result["mask"]

    def _change_content(
        self, image: np.ndarray, mask: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Changes calipers, the nodule's contrast, and which part of the scan is seen."""
        settings, window = self.settings, None
        if rng.random() < settings.erase_calipers:
            image = erase_calipers(image, mask)
        if rng.random() < settings.fade:
            image = fade_nodules(image, mask, rng)
        if rng.random() < settings.false_calipers:
            image = draw_false_calipers(image, rng)
        if rng.random() < settings.nodule_free:
            window = draw_window_beside(mask, rng)
        elif rng.random() < settings.close_up:
            window = draw_window_around(mask, rng)
        return (enlarge(image, window), enlarge(mask, window)) if window else (image, mask)

    def _change_texture(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Shades, blurs and speckles some samples."""
        settings = self.settings
        for change, most in (
            (shade, settings.shading),
            (blur, settings.blur),
            (add_speckle, settings.speckle),
        ):
            if most and rng.random() < RETEXTURED_SHARE:
                image = change(image, most, rng)
        return image


def _list_transforms(settings: Augmentation) -> list[A.BasicTransform]:
    """Lists the recipe's flips, warps and changes of grey level, in order."""

    def span_around(limit: float, of: float = 0) -> tuple[float, float]:
        return of - limit, of + limit

    transforms = [
        A.HorizontalFlip(p=settings.horizontal_flip),
        A.VerticalFlip(p=settings.vertical_flip),
    ]
    if settings.rotate_degrees or settings.zoom or settings.shift:
        transforms.append(
            A.Affine(
                rotate=span_around(settings.rotate_degrees),
                scale=span_around(settings.zoom, of=1),
                translate_percent=span_around(settings.shift),
                keep_ratio=False,
                interpolation=cv2.INTER_CUBIC,
                p=WARPED_SHARE,
            )
        )
    if settings.brightness or settings.contrast:
        transforms.append(
            A.RandomBrightnessContrast(
                span_around(settings.brightness), span_around(settings.contrast), p=1
            )
        )
    if settings.gamma:
        transforms.append(A.RandomGamma(span_around(100 * settings.gamma, of=100), p=1))
    if settings.noise:
        transforms.append(A.GaussNoise(std_range=(0, settings.noise), p=1))
    return transforms

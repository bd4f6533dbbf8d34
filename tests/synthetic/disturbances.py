"""Changes that another scanner, or other settings, could make to a scan."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from thyroseg.scans.box import Box


class Case(NamedTuple):
    grey: np.ndarray
    truth: np.ndarray

    def with_pixels(self, pixels: np.ndarray) -> Case:
        return Case(np.rint(pixels).clip(0, 255).astype(np.uint8), self.truth)

    def within(self, box: Box) -> Case:
        return Case(box.of(self.grey), box.of(self.truth))

    @property
    def nodules(self) -> Box:
        left, top, width, height = cv2.boundingRect(self.truth.view(np.uint8))
        return Box(left, top, left + width, top + height)

    def distance_from_outline(self) -> np.ndarray:
        """As a share of the scan's width."""
        sides = (self.truth, ~self.truth)
        inward, outward = (cv2.distanceTransform(s.view(np.uint8), cv2.DIST_L2, 3) for s in sides)
        return np.asarray(np.maximum(inward, outward) / self.grey.shape[1])


def gain(case: Case, factor: float) -> Case:
    return case.with_pixels(case.grey * factor)


def gamma(case: Case, exponent: float) -> Case:
    return case.with_pixels(255 * (case.grey / 255) ** exponent)


def blur(case: Case) -> Case:
    return case.with_pixels(cv2.GaussianBlur(case.grey, (0, 0), 0.005 * case.grey.shape[1]))


def speckle(case: Case) -> Case:
    """Grains of several pixels, since resizing would average finer noise away."""
    noise = np.random.default_rng(int(case.grey.sum())).standard_normal(case.grey.shape)
    grains = cv2.GaussianBlur(noise, (0, 0), 0.003 * case.grey.shape[1])
    return case.with_pixels(case.grey * (1 + 0.2 * grains / grains.std()))


def jpeg(case: Case) -> Case:
    _, saved = cv2.imencode(".jpg", case.grey, (cv2.IMWRITE_JPEG_QUALITY, 15))
    return case.with_pixels(np.asarray(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE)))


def window(case: Case, across: float, down: float) -> Case:
    """That share of each side, centred on the nodules, and more where they need it."""

    def span(start: int, stop: int, side: int, share: float) -> tuple[int, int]:
        length = max(round(side * share), stop - start)
        first = min(max((start + stop - length) // 2, 0), side - length)
        return first, first + length

    box, (height, width) = case.nodules, case.grey.shape
    left, right = span(box.left, box.right, width, across)
    top, bottom = span(box.top, box.bottom, height, down)
    return case.within(Box(left, top, right, bottom))


def fade(case: Case) -> Case:
    """Halves the difference in mean brightness between the nodules and the tissue around them."""
    ring = ~case.truth & (case.distance_from_outline() < 0.04)
    contrast = case.grey[ring].mean() - case.grey[case.truth].mean()
    inside = cv2.GaussianBlur(case.truth.astype(np.float32), (0, 0), 0.005 * case.grey.shape[1])
    return case.with_pixels(case.grey + inside * contrast / 2)


def beside_the_nodules(case: Case) -> Case | None:
    """The wider strip to their left or right, if it is a third of the scan."""
    box, (height, width) = case.nodules, case.grey.shape
    margin = round(0.03 * width)
    strips = Box(0, 0, box.left - margin, height), Box(box.right + margin, 0, width, height)
    strip = max(strips, key=lambda strip: strip.width)
    return case.within(strip) if strip.width >= width / 3 else None


DISTURBANCES: dict[str, Callable[[Case], Case]] = {
    "gain x0.6": partial(gain, factor=0.6),
    "gain x1.5": partial(gain, factor=1.5),
    "gamma 0.6": partial(gamma, exponent=0.6),
    "gamma 1.6": partial(gamma, exponent=1.6),
    "blur": blur,
    "speckle": speckle,
    "JPEG at quality 15": jpeg,
    "zoom x1.5": partial(window, across=2 / 3, down=2 / 3),
    # The model stretches every scan to a square, so only a crop changes the shapes that it sees.
    "stretched across x1.5": partial(window, across=2 / 3, down=1),
    "stretched down x1.5": partial(window, across=1, down=2 / 3),
    "nodule faded by half": fade,
}

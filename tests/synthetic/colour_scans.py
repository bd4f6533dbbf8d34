"""A grey scan in colour, as scanners show it. Each function gives RGB."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

Colouring = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def tinted(grey: np.ndarray, _: np.random.Generator, gammas: tuple[float, ...]) -> np.ndarray:
    return np.asarray(255 * (grey[..., None] / 255) ** np.array(gammas), np.uint8)


def with_calipers(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rgb = np.dstack([grey] * 3)
    for colour in ((255, 255, 0), (0, 255, 0)):
        ends = (rng.uniform(0.25, 0.75, (2, 2)) * grey.shape[::-1]).astype(int).tolist()
        cv2.line(rgb, ends[0], ends[1], colour, 1)
        for end in ends:
            cv2.drawMarker(rgb, end, colour, cv2.MARKER_CROSS, 12, 2)
    cv2.putText(rgb, "1.24 cm", (10, len(grey) - 12), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1)
    return rgb


def with_flow(
    grey: np.ndarray, rng: np.random.Generator, share: float, colours: tuple[tuple[int, ...], ...]
) -> np.ndarray:
    """Vessels cover that share of the middle of the scan."""
    rgb, field = np.dstack([grey] * 3), _field(_middle(grey), rng, 0.03)
    is_flow = np.abs(field) > np.quantile(np.abs(field), 1 - share)
    _middle(rgb)[is_flow] = np.array(colours, np.uint8)[(field[is_flow] > 0).astype(int)]
    return rgb


def with_elastogram(grey: np.ndarray, rng: np.random.Generator, whole: bool) -> np.ndarray:
    rgb = np.dstack([grey] * 3)
    part = rgb if whole else _middle(rgb)
    stiffness = (128 + 60 * _field(part, rng, 0.1)).clip(0, 255).astype(np.uint8)
    part[:] = 0.6 * part + 0.4 * cv2.applyColorMap(stiffness, cv2.COLORMAP_JET)
    return rgb


def _middle(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    return pixels[height // 5 : -height // 5, width // 5 : -width // 5]


def _field(pixels: np.ndarray, rng: np.random.Generator, grain: float) -> np.ndarray:
    smooth = cv2.GaussianBlur(rng.standard_normal(pixels.shape[:2]), (0, 0), grain * len(pixels))
    return np.asarray((smooth - smooth.mean()) / smooth.std())


RED_AND_BLUE, ORANGE = ((230, 40, 20), (20, 60, 230)), ((255, 140, 0), (255, 220, 40))
COLOURINGS: dict[str, Colouring] = {
    "sepia tint": partial(tinted, gammas=(0.75, 1, 1.6)),
    "blue tint": partial(tinted, gammas=(1.5, 1, 0.65)),
    "coloured calipers": with_calipers,
}
OVERLAYS: dict[str, Colouring] = {
    "colour Doppler": partial(with_flow, share=0.3, colours=RED_AND_BLUE),
    "sparse colour Doppler": partial(with_flow, share=0.04, colours=RED_AND_BLUE),
    "power Doppler": partial(with_flow, share=0.15, colours=ORANGE),
    "elastography in a box": partial(with_elastogram, whole=False),
    "elastography all over": partial(with_elastogram, whole=True),
}

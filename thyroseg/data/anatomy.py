"""A seeded drawing of a neck in cross-section, as ultrasound shows it. It is not a real scan."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Phantom:
    image: np.ndarray
    gland: np.ndarray
    nodule: np.ndarray
    carotid: np.ndarray
    trachea: np.ndarray


class Canvas:
    """Places are shares of the width and the height."""

    def __init__(self, rng: np.random.Generator, height: int, width: int) -> None:
        self.rng, self.shape = rng, (height, width)
        self.y, self.x = np.meshgrid(*(np.linspace(0, 1, n) for n in self.shape), indexing="ij")

    def noise(self, across: float, down: float) -> np.ndarray:
        """Of unit deviation, with grains of that many pixels."""
        white = self.rng.standard_normal(self.shape, np.float32)
        smooth = cv2.GaussianBlur(white, (0, 0), sigmaX=across, sigmaY=down)
        return np.asarray(smooth / smooth.std())

    def oval(self, x: float, y: float, half_width: float, half_height: float) -> np.ndarray:
        """The distance from its centre, which is 1 on its slightly uneven outline."""
        across, down = (self.x - x) / half_width, (self.y - y) / half_height
        angle, rng = np.arctan2(down, across), self.rng
        wobble = sum(
            rng.uniform(0, 0.04) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4)
        )
        return np.asarray(np.hypot(across, down) / (1 + wobble))

    def wave(self, depth: float, sway: float) -> np.ndarray:
        """For each column, the depth of a gently curved layer."""
        return depth + sway * np.sin(self.rng.uniform(3, 7) * self.x + self.rng.uniform(0, 7))

    def layers(self, bend: np.ndarray) -> np.ndarray:
        """Streaks of fascia that follow `bend`."""
        height, width = self.shape
        streaks = self.noise(width / 18, max(height / 200, 0.8))
        rows, columns = ((self.y - bend) * height, self.x * (width - 1))
        maps = columns.astype(np.float32), rows.astype(np.float32)
        return cv2.remap(streaks, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def make_phantom(seed: int, shape: tuple[int, int] | None = None, healthy: bool = False) -> Phantom:
    """One lobe with a nodule, between the trachea and the carotid, under the strap muscles."""
    rng = np.random.default_rng(seed)
    height, width = shape or (int(rng.integers(220, 320)), int(rng.integers(280, 400)))
    canvas, draw = Canvas(rng, height, width), rng.uniform
    x, y, aspect = canvas.x, canvas.y, width / height

    front = canvas.wave(draw(0.24, 0.33), 0.025) + 0.35 * (x - 0.35).clip(0) ** 2
    fat = canvas.wave(draw(0.09, 0.14), 0.015)
    streaks = canvas.layers(0.6 * (front - front.mean()))
    echo = 0.4 * np.exp(0.22 * streaks + 0.2 * canvas.noise(width / 25, height / 40))
    echo = np.where(y < front, 0.17 * np.exp(0.5 * streaks), echo)  # The strap muscles.
    echo = np.where(y < fat, 0.42 * np.exp(0.35 * streaks), echo)
    echo += 0.4 * (_line(y - fat, 0.008) + _line(y - 0.015, 0.012))

    lobe_x, lobe_y = draw(0.42, 0.52), draw(0.44, 0.52)
    lobe = canvas.oval(lobe_x, lobe_y, draw(0.33, 0.38), draw(0.29, 0.35))
    windpipe_x, windpipe_y = draw(-0.04, 0.06), front[0, 0] + draw(0.31, 0.36)
    windpipe = canvas.oval(windpipe_x, windpipe_y, draw(0.16, 0.2), 0.24)
    artery_radius = draw(0.06, 0.08)
    artery = canvas.oval(draw(0.85, 0.9), draw(0.55, 0.65), artery_radius, artery_radius * aspect)
    behind = canvas.oval(draw(0.55, 0.7), 1, 0.26, draw(0.14, 0.2))  # The longus colli muscle.
    echo = np.where(behind < 1, 0.2 * np.exp(0.3 * streaks), echo)

    trachea, carotid = windpipe < 1, artery < 1
    isthmus = (x < lobe_x) & (y < windpipe_y)
    gland = ((lobe < 1) | isthmus) & (y > front) & (windpipe > 1.05) & (artery > 1.2)
    gland_echo = draw(0.48, 0.62)
    echo = np.where(gland, gland_echo, echo) + 0.3 * _line(y - front, 0.008)
    # The air in the trachea reflects all of the sound, and leaves a shadow.
    below_arch = np.where(y < windpipe_y, windpipe, windpipe[round(windpipe_y * (height - 1))])
    echo *= 0.15 + 0.85 / (1 + np.exp(-14 * (below_arch.clip(0, 2) - 0.95)))
    echo += 0.7 * _line(windpipe - 0.85, 0.05) * ((windpipe_y - y) / 0.2).clip(0, 1) ** 2
    echo = np.where(carotid, 0.03, echo + 0.25 * _line(artery - 1.1, 0.1))

    radius = draw(0.06, 0.14)
    centre = lobe_x + draw(-0.15, 0.15), draw(0.44, 0.62)
    nodule = (canvas.oval(*centre, radius, radius * draw(0.85, 1.25)) < 1) & gland & (not healthy)
    inside = gland_echo * draw(0.25, 0.65) * np.exp(0.2 * canvas.noise(width / 70, height / 90))
    echo = np.where(nodule, inside, echo)

    # Speckle is the magnitude of a complex field that the probe has blurred.
    speckle = np.hypot(canvas.noise(1.8, 0.8), canvas.noise(1.8, 0.8)) ** 0.28
    echo = cv2.GaussianBlur(echo, (0, 0), sigmaX=width / 180, sigmaY=height / 300)
    brightness = cv2.GaussianBlur(echo * speckle, (0, 0), 0.6) * np.exp(-0.6 * y**2)
    image = (8 + 215 * brightness).clip(0, 255).astype(np.uint8)
    side = rng.choice([1, -1])
    parts = (image, gland, nodule, carotid, trachea)
    return Phantom(*(np.ascontiguousarray(part[:, ::side]) for part in parts))


def _line(distance: np.ndarray, half_width: float) -> np.ndarray:
    return np.asarray(np.exp(-((distance / half_width) ** 2)))

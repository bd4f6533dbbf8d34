"""From a mask's picture, in whatever colours and layers, to label values on a background of 0."""

from collections.abc import Iterable
from itertools import combinations

import cv2
import numpy as np
from PIL import Image

from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.labels import RINGING, SMALLEST_PATCH, is_near
from thyroseg.scans.shapes import square, take_border

Colour = tuple[int, int, int]
# Of the border. A nodule may touch the edge, but it does not run all the way round.
BACKGROUND_SHARE = 0.9
MOST_COLOURS = 16


def read_painted_levels(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    """Gives a mask's values, and the colours that they stand for where it was painted in colour."""
    if image.mode in ("1", "L") and not image.has_transparency_data:
        return _put_on_black(np.asarray(image.convert("L"))), None
    rgba = np.asarray(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.min() == 0 < alpha.max():
        if not np.ptp(rgb[alpha > 0], axis=0).any():  # One paint on a clear layer, even black.
            return alpha, None
        rgb = np.where(alpha[..., None] > 0, rgb, 0)
    if np.ptp(rgb, axis=-1).max() < (RINGING if rgb.max() > RINGING else 1):
        return _put_on_black(_to_grey(rgb)), None
    if image.mode == "P" and _index_0_is_background(indices := np.asarray(image), rgb):
        return indices, None
    rgb = _blacken_background(rgb)
    if cause := name_shared_grey(find_colours(rgb)):
        raise UnreadableScan(cause)
    return _to_grey(rgb), rgb


def find_colours(rgb: np.ndarray) -> list[tuple[int, Colour]]:
    """Gives each colour but black that fills a patch, after its grey level."""
    spread = cv2.morphologyEx(np.ascontiguousarray(rgb), cv2.MORPH_GRADIENT, square(5)).max(-1)
    left = rgb[(spread <= RINGING // 4) & (rgb.max(-1) > RINGING)].astype(int)
    found: list[tuple[int, Colour]] = []
    while len(left) >= SMALLEST_PATCH and len(found) < MOST_COLOURS:
        red, green, blue = left[len(left) // 2].tolist()
        is_same = np.abs(left - (red, green, blue)).max(-1) <= RINGING
        if is_same.sum() >= SMALLEST_PATCH:
            grey = _to_grey(np.array([[(red, green, blue)]], np.uint8))
            found.append((int(grey[0, 0]), (red, green, blue)))
        left = left[~is_same]
    return found


def name_shared_grey(colours: Iterable[tuple[int, Colour]]) -> str | None:
    """Names two of the colours that would pass for one label, if any would."""
    for (value, one), (other_value, other) in combinations(sorted(colours), 2):
        if is_near(value, other_value) and np.abs(np.subtract(one, other)).max() > RINGING:
            first, second = sorted(f"#{bytes(colour).hex()}" for colour in (one, other))
            return (
                f"the colours {first} and {second} are two labels of one brightness; "
                "save the nodule's alone, or save label numbers"
            )
    return None


def _to_grey(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(rgb).convert("L"))


def _put_on_black(grey: np.ndarray) -> np.ndarray:
    """Turns black on white round."""
    return 255 - grey if is_black_on_white(grey) else grey


def is_black_on_white(grey: np.ndarray) -> bool:
    is_white = take_border(grey) > 255 - RINGING
    return bool(is_white.mean() >= BACKGROUND_SHARE and grey.min() < 128)


def _index_0_is_background(indices: np.ndarray, rgb: np.ndarray) -> bool:
    black_is_another = (~rgb.any(-1) & (indices > 0)).any()
    another_surrounds = np.bincount(take_border(indices), minlength=2)[1:].max()
    is_surrounded = another_surrounds >= BACKGROUND_SHARE * len(take_border(indices))
    return not (black_is_another or is_surrounded)


def _blacken_background(rgb: np.ndarray) -> np.ndarray:
    """Makes a colour that runs round the border black, unless it is all that there is."""
    border = take_border(rgb).astype(int)
    ground = np.median(border, axis=0)
    surrounds = (np.abs(border - ground).max(-1) <= RINGING).mean() >= BACKGROUND_SHARE
    distance = np.abs(rgb - ground).max(-1)
    if not surrounds or ground.max() <= RINGING or distance.max() <= RINGING:
        return rgb
    painted = np.where(rgb.max(-1, keepdims=True) > RINGING, rgb, np.uint8(255))
    # Half way to the nearest paint, where an edge is soft.
    distances = [np.abs(colour - ground).max() for _, colour in find_colours(painted)]
    nearest = min((each for each in distances if each > RINGING), default=distance.max())
    return np.where((distance > nearest / 2)[..., None], painted, np.uint8(0))

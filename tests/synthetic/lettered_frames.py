"""Scanner frames with a made-up name close to the tissue, and the pixels that spell it."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.box import Box

LINES = ("DOE JANE  ID 4711", "DOB 1961-02-03 Ward 7", "GENERAL HOSPITAL")
MARGIN = 220


class Lettered(NamedTuple):
    frame: np.ndarray
    ink: np.ndarray
    box: Box
    """Where the scan lies."""


def on_a_panel(scan: np.ndarray, rng: np.random.Generator) -> Lettered:
    """Level or a gradient, light or dark, on any side of the scan, and often touching it."""
    frame, box = _in_margins(scan)
    text = np.pad(_text(rng, int(rng.integers(1, 4))), int(rng.integers(3, 13)))
    side, gap = rng.choice(["top", "top", "bottom", "left", "right"]), rng.choice([0, 0, 2, 6, 15])
    if side in ("top", "bottom"):
        text = np.pad(text, ((0, 0), (0, int(rng.integers(0, max(box.width - text.shape[1], 1))))))
        text = text[:, : box.width + MARGIN]
    else:
        text = np.pad(text[:, : MARGIN - gap], ((0, int(rng.integers(0, box.height // 2))), (0, 0)))
    height, width = text.shape
    left, top = {
        "top": (box.left, box.top - gap - height),
        "bottom": (box.left, box.bottom + gap),
        "left": (box.left - gap - width, box.top),
        "right": (box.right + gap, box.top),
    }[str(side)]
    place = Box(left, top, left + width, top + height)
    y, x = np.indices(text.shape)
    across, down = rng.choice([0, 1], 2) * rng.uniform(20, 60, 2)
    ground = rng.uniform(20, 80) + across * x / width + down * y / height / 2
    place.of(frame)[:] = 255 - ground if (is_light := rng.random() < 0.25) else ground
    return _written(frame, box, text, left, top, 0 if is_light else rng.uniform(200, 255), rng)


def beside_a_fan(scan: np.ndarray, rng: np.random.Generator) -> Lettered:
    """In the corner that a convex probe leaves, or in the hollow above its arc."""
    height, width = scan.shape
    y, x = np.indices(scan.shape)
    radius = np.hypot(x - width / 2, y + 0.25 * height)
    fan = (np.abs(x - width / 2) < 0.55 * (y + 0.25 * height)) & (radius > 0.42 * height)
    frame, box = _in_margins(scan * fan)
    text = _text(rng, int(rng.integers(1, 4)))
    clear = np.pad(cv2.dilate(fan.view(np.uint8), np.ones((11, 11), np.uint8)), MARGIN) == 0
    # It slides toward the fan until five pixels are left.
    left, top = box.left + width // 2 - text.shape[1] // 2, 0
    left, top, across, down = (left, top, 0, 1) if rng.random() < 0.5 else (0, box.top + 20, 1, 0)
    text = text[:, :MARGIN] if across else text
    for _ in range(2 * MARGIN):
        if not clear[top + down :, left + across :][: len(text), : text.shape[1]].all():
            break
        left, top = left + across, top + down
    return _written(frame, box, text, left, top, 235, rng)


def beside_a_thumbnail(scan: np.ndarray, rng: np.random.Generator) -> Lettered:
    frame, box = _in_margins(scan)
    width, height = (round(min(0.4 * side, 170)) for side in (box.width, box.height))
    text = _text(rng, 1)[:, : box.width]
    if rng.random() < 0.5:
        left, top = box.right + 30, box.top - 80
        text_top = box.top - len(text) - 8
    else:
        left, top = box.left, box.bottom + len(text) + 16
        text_top = box.bottom + 8
    Box(left, top, left + width, top + height).of(frame)[:] = cv2.resize(scan, (width, height))
    return _written(frame, box, text, box.right - text.shape[1], text_top, 235, rng)


def _in_margins(scan: np.ndarray) -> tuple[np.ndarray, Box]:
    return np.pad(scan, MARGIN), Box(MARGIN, MARGIN, *(MARGIN + n for n in scan.shape[::-1]))


def _text(rng: np.random.Generator, lines: int) -> np.ndarray:
    """How much of each pixel is ink, from 0 to 1."""
    size = int(rng.integers(11, 27))
    bold = int(size > 16 and rng.random() < 0.4)
    sheet, font = Image.new("L", (400, 120)), ImageFont.load_default(size)
    ImageDraw.Draw(sheet).text((2, 2), "\n".join(LINES[:lines]), 255, font, stroke_width=bold)
    return np.asarray(sheet.crop(sheet.getbbox())) / 255


def _written(
    frame: np.ndarray,
    box: Box,
    text: np.ndarray,
    left: int,
    top: int,
    level: float,
    rng: np.random.Generator,
) -> Lettered:
    coverage = np.zeros(frame.shape)
    Box(left, top, left + text.shape[1], top + len(text)).of(coverage)[:] = text
    frame = np.rint(frame * (1 - coverage) + level * coverage).astype(np.uint8)
    if rng.random() < 0.5:
        _, jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))])
        frame = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return Lettered(frame, coverage > 0.5, box)


LETTERINGS: dict[str, Callable[[np.ndarray, np.random.Generator], Lettered]] = {
    "on a panel": on_a_panel,
    "beside a fan": beside_a_fan,
    "beside a thumbnail": beside_a_thumbnail,
}


def measure_legible(frame: np.ndarray, ink: np.ndarray) -> float:
    """Gives the share of the ink that an overlay shows as it was, with an edge beside it."""
    panes = find_panes(frame)
    shown = keep_tissue_alone(frame, panes)
    has_edge = cv2.morphologyEx(shown, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 30
    legible = ink & (shown == frame) & has_edge
    return float(sum(pane.field.of(legible).sum() for pane in panes) / ink.sum())

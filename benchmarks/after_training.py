"""What each choice that needs no training is worth, on the validation scans of the last run.

python -m benchmarks.after_training    # after `dvc repro train`
"""

from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np
import torch

from benchmarks.robustness import with_interval
from thyroseg import paths
from thyroseg.models.segmenter import load_segmenter
from thyroseg.scans.frame import Box
from thyroseg.scans.grid import resize_to_square, to_mask, to_model_input
from thyroseg.sources.raw import read_manifest
from thyroseg.training.device import has_cpu_bf16, place, start_accelerator
from thyroseg.training.log import weights_file
from thyroseg.training.settings import TrainSettings

RAW, MODEL, SETTINGS = paths.RAW, paths.MODEL, paths.settings_of("train")
THRESHOLD, MIN_AREA = 0.5, 0.001
SMALL, ZOOM = 0.03, 1.5
Model = Callable[[np.ndarray], np.ndarray]


def with_second_look(model: Model, scan: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Averages in a zoomed pass around what the first one found, if that is small."""
    found, size = np.argwhere(first > THRESHOLD), len(first)
    if not 0 < len(found) < SMALL * first.size:
        return first
    side = round(size / ZOOM)
    top, left = np.clip(found.mean(0) - side / 2, 0, size - side).astype(int)
    window = Box(left, top, left + side, top + side)
    x, y = int(left * ZOOM), int(top * ZOOM)
    zoomed = resize_to_square(scan, round(size * ZOOM))[y : y + size, x : x + size]
    both = first.copy()
    window.of(both)[:] += cv2.resize(model(resize_to_square(zoomed, size)), (side, side))
    window.of(both)[:] /= 2
    return both


def masks_of(model: Model, grey: np.ndarray, box: Box | None, size: int) -> dict[str, np.ndarray]:
    source = to_model_input(grey, size, box)
    plain = model(source.pixels)
    mirrored = (plain + model(source.pixels[:, ::-1])[:, ::-1]) / 2

    def mask(map_: np.ndarray, cut: float = THRESHOLD, area: float = MIN_AREA) -> np.ndarray:
        return to_mask(map_, source, cut, area).mask

    return {
        "plain": mask(plain),
        "mirror averaging": mask(mirrored),
        "zoomed second pass": mask(with_second_look(model, source.box.of(grey), plain)),
        **{f"threshold {cut}": mask(plain, cut=cut) for cut in (0.2, 0.35, 0.65)},
        **{f"min_area {area}": mask(plain, area=area) for area in (0, 0.004)},
    }


def main() -> None:
    settings, device = TrainSettings.read(SETTINGS), start_accelerator().device
    segmenter = load_segmenter(settings.network, weights_file(MODEL))
    place(segmenter, device)

    @torch.no_grad()
    def model(pixels: np.ndarray) -> np.ndarray:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_cpu_bf16(device)):
            logits = segmenter(torch.tensor(pixels.copy(), device=device)[None, None] / 255)
        return np.asarray(logits.float().sigmoid()[0, 0].cpu())

    dices: dict[str, list[float]] = defaultdict(list)
    for sample in read_manifest(RAW).samples:
        if sample.fold == settings.fold:
            grey, truth = sample.image_and_mask(RAW)
            for name, mask in masks_of(model, grey, sample.box, settings.recipe.image_size).items():
                dices[name].append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))
    for name, values in dices.items():
        changes = np.subtract(values, dices["plain"]).tolist()
        print(f"{name}: Dice {np.mean(values):.4f}, change {with_interval(changes, '+')}")


if __name__ == "__main__":
    main()

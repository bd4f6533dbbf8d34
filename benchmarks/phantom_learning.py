"""Whether a network can learn at all: a short run on phantoms, with each of its heads scored.

python -m benchmarks.phantom_learning trfe trfe_plus
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import typer

from thyroseg.common.paths import PARAMS
from thyroseg.data.anatomy import make_phantom
from thyroseg.data.phantom import generate_phantoms
from thyroseg.data.preprocessing import build_store
from thyroseg.data.store import Store
from thyroseg.networks.blocks.gland_guided import GlandGuided
from thyroseg.networks.segmenter import load_segmenter
from thyroseg.scan_area.cropping import resize_to_square
from thyroseg.scan_area.grid import to_model_input
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.training import loop
from thyroseg.training.log import locate_weights

SIZE, PHANTOMS, UNSEEN_SEEDS = 64, 100, range(1000, 1040)
SHORT = {
    "recipe": "quick",
    "train.pretrained": False,
    "train.image_size": SIZE,
    "train.batch_size": 4,
    "train.lr": 0.0005,
    "train.max_steps": 96,
}


def unseen_phantoms() -> tuple[torch.Tensor, dict[str, np.ndarray]]:
    images: list[np.ndarray] = []
    nodules: list[np.ndarray] = []
    glands: list[np.ndarray] = []
    for phantom in map(make_phantom, UNSEEN_SEEDS):
        source = to_model_input(phantom.image, SIZE)
        images.append(source.pixels)
        for masks, mask in ((nodules, phantom.nodule), (glands, phantom.gland)):
            masks.append(resize_to_square(source.box.of(mask) * np.uint8(255), SIZE) > 127)
    truths = {"nodule": np.stack(nodules), "gland": np.stack(glands)}
    return torch.from_numpy(np.stack(images))[:, None] / 255, truths


def mean_dice(predicted: np.ndarray, truth: np.ndarray) -> float:
    overlap, both = (predicted & truth).sum((1, 2)), (predicted * 1 + truth).sum((1, 2))
    return float(np.mean(2 * overlap / both))


def logits_by_head(folder: Path, name: str, images: torch.Tensor) -> dict[str, torch.Tensor]:
    params = with_overrides(read_params(PARAMS), SHORT | {"model": name})
    settings = resolve(params)
    generate_phantoms(folder, PHANTOMS, settings.fetch.glands)
    build_store(folder, folder, settings.preprocess)
    loop.train(
        settings.train, Store(folder), loop.Folders(folder, folder / "resume", folder / "model")
    )
    model = load_segmenter(settings.train.network, locate_weights(folder / "model"))
    model.requires_grad_(False)
    if not isinstance(model.network, GlandGuided):
        return {"nodule": model(images)}
    heads = model.network.heads(model.normalised(images))
    return {"nodule": heads.nodule, "gland": heads.gland}


def main(models: list[str]) -> None:
    images, truths = unseen_phantoms()
    for head, truth in truths.items():
        best = max(mean_dice(truth.mean(0) > cut, truth) for cut in np.arange(0.05, 1, 0.05))
        print(f"the best fixed mask, {head}: Dice {best:.3f}")
    for name in models:
        with tempfile.TemporaryDirectory() as scratch:
            for head, logits in logits_by_head(Path(scratch), name, images).items():
                print(
                    f"{name}, {head}: Dice {mean_dice(logits[:, 0].numpy() > 0, truths[head]):.3f}"
                )


if __name__ == "__main__":
    typer.run(main)

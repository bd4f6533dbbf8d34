"""Prompted Dice: `thyroseg.predict` with a box around each true nodule, as a hand would draw it.

python -m benchmarks.boxes    # after `dvc repro fetch`
"""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

import thyroseg
from benchmarks.validation_scans import ModelName
from thyroseg.common import paths
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import estimate
from thyroseg.evaluation.split import draw_boxes, list_splits_to_score
from thyroseg.scan_area.cropping import find_nodules
from thyroseg.scans.box import Box


def inscribed_ellipse(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    (x, y), (down, across) = box.centre, np.indices(shape) + 0.5
    return np.asarray(np.hypot((across - x) / box.width, (down - y) / box.height) <= 0.5)


def main(raw: Path = paths.RAW, chosen: ModelName = "boxed") -> None:
    model = thyroseg.load_model(chosen)
    fold, seconds = int(model.description.training_data["fold"]), []
    for split, samples in list_splits_to_score(raw, fold, test=True).items():
        dices: dict[str, list[float]] = defaultdict(list)
        for sample in samples:
            grey, truth = sample.image_and_mask(raw)
            masks: dict[str, list[np.ndarray]] = defaultdict(list)
            for box in draw_boxes(sample.id, truth):
                started = time.perf_counter()
                result = thyroseg.predict(grey, model, box=box)
                assert result.nodules and result.frames[0].mask is not None
                seconds.append(time.perf_counter() - started)
                masks["the model"].append(result.frames[0].mask)
                masks["the ellipse in the box"].append(inscribed_ellipse(box, grey.shape))
            for name, own in masks.items():
                dices[f"{name}, by scan"].append(ImageScore.of("", np.any(own, 0), truth).dice)
                for mask, (_, nodule) in zip(own, find_nodules(truth), strict=True):
                    dices[f"{name}, by nodule"].append(ImageScore.of("", mask, nodule).dice)
        for name, values in sorted(dices.items()):
            print(
                "{}, prompted, {}: Dice {:.4f} ({:.4f} to {:.4f}) of {}".format(
                    split, name, *estimate(values), len(values)
                )
            )
    median, slowest = 1000 * np.percentile(seconds, [50, 100])
    print(f"a box, from array to measurements: median {median:.0f} ms, slowest {slowest:.0f} ms")


if __name__ == "__main__":
    typer.run(main)

"""Scores a split with any predictor, on each scan's own pixel grid."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import Sample, read_manifest
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.record import Split, SplitScores
from thyroseg.evaluation.summary import summarise
from thyroseg.scans.grid import ModelInput, to_mask, to_model_input

BATCH = 8


class Predictor(NamedTuple):
    probabilities: Callable[[np.ndarray], np.ndarray]
    """From (N, S, S) uint8 to (N, S, S) float32."""
    image_size: int
    threshold: float
    min_area: float


def splits_to_score(raw: Path, fold: int, test: bool) -> dict[Split, list[Sample]]:
    samples = read_manifest(raw).samples
    splits: dict[Split, list[Sample]] = {"val": [each for each in samples if each.fold == fold]}
    if test and (tests := [each for each in samples if each.split == "test"]):
        splits["test"] = tests
    return splits


def score_split(
    predictor: Predictor,
    samples: Sequence[Sample],
    raw: Path,
    label: str,
    masks_folder: Path | None = None,
) -> tuple[SplitScores, PixelCurves]:
    def load(sample: Sample) -> tuple[ModelInput, np.ndarray]:
        grey, truth = sample.image_and_mask(raw)
        return to_model_input(grey, predictor.image_size, sample.box), truth

    def score(
        case: tuple[Sample, np.ndarray, ModelInput, np.ndarray],
    ) -> tuple[ImageScore, np.ndarray, np.ndarray]:
        sample, on_model_grid, source, truth = case
        result = to_mask(on_model_grid, source, predictor.threshold, predictor.min_area)
        if masks_folder:
            Image.fromarray(result.mask).save(masks_folder / f"{sample.id}.png")
        return ImageScore.of(sample.id, result.mask, truth), result.probability, truth

    def scored() -> Iterator[tuple[ImageScore, np.ndarray, np.ndarray]]:
        for start in range(0, len(samples), BATCH):
            batch = samples[start : start + BATCH]
            sources, truths = zip(*in_threads(load, batch), strict=True)
            maps = predictor.probabilities(np.stack([source.pixels for source in sources]))
            yield from in_threads(score, zip(batch, maps, sources, truths, strict=True))

    images, curves = [], PixelCurves()
    for image, probability, truth in tracked(scored(), f"scoring {label}", len(samples)):
        images.append(image)
        curves.add(probability, truth)
    return SplitScores(metrics=summarise(images, curves.auc()), images=tuple(images)), curves

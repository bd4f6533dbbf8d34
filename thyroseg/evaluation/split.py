"""Scores a split with any predictor, on each scan's own pixel grid."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from thyroseg.common.errors import UserError
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import Sample, read_raw_index
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.image import ImageScore, keep_comparable
from thyroseg.evaluation.record import Split, SplitScores
from thyroseg.evaluation.summary import summarise
from thyroseg.scan_area.cropping import find_nodules, jitter_box
from thyroseg.scan_area.grid import ModelInput, to_boxed_input, to_mask, to_model_input
from thyroseg.scans.box import Box

BATCH = 8


class Predictor(NamedTuple):
    probabilities: Callable[[np.ndarray], np.ndarray]
    """From (N, S, S) uint8 to (N, S, S) float32."""
    image_size: int
    threshold: float
    min_area: float
    is_boxed: bool = False
    """Then it is given a box around each true nodule, as a hand would draw it."""


class Case(NamedTuple):
    sample: Sample
    truth: np.ndarray
    sources: list[ModelInput]


def list_splits_to_score(raw: Path, fold: int, test: bool) -> dict[Split, list[Sample]]:
    samples = read_raw_index(raw).samples
    splits: dict[Split, list[Sample]] = {"val": [each for each in samples if each.fold == fold]}
    if test and (tests := [each for each in samples if each.split == "test"]):
        splits["test"] = tests
    return splits


def draw_boxes(name: str, truth: np.ndarray) -> list[Box]:
    """Draws a box around each nodule, the same for a scan whatever else is scored."""
    rng = np.random.default_rng(list(name.encode()))
    return [jitter_box(box, rng) for box, _ in find_nodules(truth)]


def score_split(
    predictor: Predictor,
    samples: Sequence[Sample],
    raw: Path,
    label: str,
    masks_folder: Path | None = None,
) -> tuple[SplitScores, PixelCurves]:
    if predictor.is_boxed:  # It would be given the boxes that it is scored by.
        samples = [sample for sample in samples if not sample.boxes]
    if not samples:
        raise UserError(f"no {label} scan has an outline, which recipe=boxed needs to be scored")

    def load(sample: Sample) -> Case:
        grey, truth = sample.image_and_mask(raw)
        if not predictor.is_boxed:
            return Case(sample, truth, [to_model_input(grey, predictor.image_size, sample.box)])
        boxes = draw_boxes(sample.id, truth)
        return Case(sample, truth, [to_boxed_input(grey, predictor.image_size, b) for b in boxes])

    def score(seen: tuple[Case, list[np.ndarray]]) -> tuple[ImageScore, np.ndarray, np.ndarray]:
        (sample, truth, sources), maps = seen
        mask, probability = np.zeros_like(truth), np.zeros(truth.shape, np.float32)
        for source, on_model_grid in zip(sources, maps, strict=True):
            result = to_mask(on_model_grid, source, predictor.threshold, predictor.min_area)
            mask |= result.mask
            np.maximum(probability, result.probability, out=probability)
        if masks_folder:
            Image.fromarray(mask).save(masks_folder / f"{sample.id}.png")
        image = ImageScore.of(sample.id, mask, truth, sample.spacing, sample.group, sample.boxes)
        return image, probability, truth

    def scored() -> Iterator[tuple[ImageScore, np.ndarray, np.ndarray]]:
        for start in range(0, len(samples), BATCH):
            cases = list(in_threads(load, samples[start : start + BATCH]))
            pixels = [source.pixels for case in cases for source in case.sources]
            maps = iter(predictor.probabilities(np.stack(pixels)) if pixels else ())
            seen = [(case, list(islice(maps, len(case.sources)))) for case in cases]
            yield from in_threads(score, seen)

    images, curves = [], PixelCurves()
    for image, probability, truth in tracked(scored(), f"scoring {label}", len(samples)):
        images.append(image)
        if not image.by_boxes:
            curves.add(probability, truth)
    images = keep_comparable(images)
    return SplitScores(metrics=summarise(images, curves.auc()), images=tuple(images)), curves

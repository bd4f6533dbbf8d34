"""Quantises an exported bundle and scores it again, so that the scores in it are its own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thyroseg.atomic import atomic_file
from thyroseg.inference.bundle import Bundle, read_trained_on, unpack, write_bundle
from thyroseg.models.quantisation import quantise
from thyroseg.parallel import in_threads
from thyroseg.progress import tracked
from thyroseg.scans.grid import Segmentation, to_mask, to_model_input
from thyroseg.scoring.curves import PixelCurves
from thyroseg.scoring.image import ImageScore
from thyroseg.scoring.summary import summarise
from thyroseg.sources.raw import Sample, read_manifest

MOST_DICE_LOST = 0.005


def shrink_bundle(path: Path, raw: Path) -> str:
    """Leaves the bundle as it is if validation would suffer. Returns a line that says which."""
    (description, floats), trained_on = unpack(path), read_trained_on(path)
    graph = quantise(floats)
    samples, fold = read_manifest(raw).samples, description.training_data["fold"]
    with atomic_file(path) as partial:
        write_bundle(partial, description, graph)
        bundle = Bundle(partial)
        scores = {"val": _metrics(bundle, raw, [s for s in samples if s.fold == fold])}
        before, after = description.scores["val"]["dice"], scores["val"]["dice"]
        if after < before - MOST_DICE_LOST:
            write_bundle(partial, description, floats, trained_on)
            return f"not quantised: validation Dice would fall from {before:.4f} to {after:.4f}"
        if "test" in description.scores:
            scores["test"] = _metrics(bundle, raw, [s for s in samples if s.split == "test"])
        description = description.model_copy(update={"scores": scores})
        write_bundle(partial, description, graph, trained_on, deflate=True)
    return f"quantised: validation Dice {after:.4f}, from {before:.4f}"


def _metrics(bundle: Bundle, raw: Path, samples: Sequence[Sample]) -> dict[str, int | float]:
    description = bundle.description

    def segment(sample: Sample) -> tuple[ImageScore, Segmentation, np.ndarray]:
        grey, truth = sample.image_and_mask(raw)
        source = to_model_input(grey, description.preprocessing.image_size, sample.box)
        result = to_mask(
            bundle.probability(source.pixels), source, description.threshold, description.min_area
        )
        return ImageScore.of(sample.id, result.mask, truth), result, truth

    scores, curves = [], PixelCurves()
    for score, result, truth in tracked(in_threads(segment, samples), "scoring", len(samples)):
        scores.append(score)
        curves.add(result.probability, truth)
    return summarise(scores, curves.auc())

"""How often a model outlines a nodule where there is none."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np

from thyroseg.data.raw import HELD_OUT_HEALTHY, Sample, read_raw_index
from thyroseg.evaluation.split import BATCH, Predictor
from thyroseg.scan_area.cropping import find_free_strip
from thyroseg.scan_area.grid import ModelInput, to_mask, to_model_input
from thyroseg.scans.box import Box


def count_false_alarms(predictor: Predictor, raw: Path, val: Sequence[Sample]) -> dict[str, int]:
    """Counts them on the held-out healthy scans, or else on nodule-free strips of `val`."""
    if predictor.is_boxed:  # It outlines whatever it is shown.
        return {}
    size, healthy = predictor.image_size, raw / HELD_OUT_HEALTHY
    keys, sources = ("strip_alarms", "strips"), _cut_strips(raw, val, size)
    if healthy.exists():
        keys, samples = ("false_alarms", "healthy_scans"), read_raw_index(healthy).samples
        sources = (to_model_input(each.image(healthy), size, each.box) for each in samples)
    alarms = []
    for batch in batched(sources, BATCH, strict=False):
        maps = predictor.probabilities(np.stack([source.pixels for source in batch]))
        for own, source in zip(maps, batch, strict=True):
            mask = to_mask(own, source, predictor.threshold, predictor.min_area).mask
            alarms.append(bool(mask.any()))
    return dict(zip(keys, (sum(alarms), len(alarms)), strict=True)) if alarms else {}


def _cut_strips(raw: Path, samples: Sequence[Sample], size: int) -> Iterator[ModelInput]:
    for sample in samples:
        grey, truth = sample.image_and_mask(raw)
        area = sample.box or Box.covering(grey)
        if strip := find_free_strip(area.of(truth)):
            pixels = strip.of(area.of(grey))
            yield to_model_input(pixels, size, Box.covering(pixels))

"""Builds the sample store from what `fetch` wrote."""

import hashlib
from pathlib import Path

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import GLANDS, HEALTHY, Sample, read_manifest
from thyroseg.data.store import INDEX, SAMPLES, SKETCHES, Fold, Sketches, StoreIndex
from thyroseg.scans.grid import to_model_input
from thyroseg.scans.resizing import resize_to_square
from thyroseg.scans.sketch import is_among, sketch_of
from thyroseg.settings.fetch import FOLDS
from thyroseg.settings.preprocess import PreprocessSettings


def build_store(raw: Path, folder: Path, settings: PreprocessSettings) -> StoreIndex:
    size = settings.image_size
    manifest = read_manifest(raw)
    samples = [sample for sample in manifest.samples if sample.split == "trainval"]
    glands, healthy = (
        read_manifest(raw / name).samples if (raw / name).exists() else ()
        for name in (GLANDS, HEALTHY)
    )
    parts = {raw: samples, raw / GLANDS: glands, raw / HEALTHY: healthy}
    rows = [(root, sample) for root, part in parts.items() for sample in part]

    def on_grid(row: tuple[Path, Sample]) -> tuple[np.ndarray, str]:
        root, sample = row
        grey, mask = sample.image_and_mask(root)
        source = to_model_input(grey, size, sample.box)
        coverage = resize_to_square(source.box.of(mask) * np.uint8(255), size)
        found = None if sample.box else source.area
        return np.stack([source.pixels, coverage]), sketch_of(grey, found).hex()

    digest = hashlib.sha256()
    moments, sketches = [], []
    with (folder / SAMPLES).open("wb") as file:
        for pair, sketch in tracked(in_threads(on_grid, rows), "resizing", len(rows)):
            file.write(pair.tobytes())
            digest.update(pair.tobytes())
            sketches.append(sketch)
            image = pair[0] / 255
            moments.append((image.mean(), np.square(image).mean()))

    def test_sketch(sample: Sample) -> tuple[str, str]:
        return sample.id, sketch_of(sample.image(raw)).hex()

    tests = dict(in_threads(test_sketch, (s for s in manifest.samples if s.split == "test")))
    Sketches(dataset=manifest.dataset, of_rows=tuple(sketches), of_tests=tests).write(
        folder / SKETCHES, indent=None
    )

    def fold(number: int) -> Fold:
        val = tuple(row for row, sample in enumerate(samples) if sample.fold == number)
        train = tuple(row for row, sample in enumerate(samples) if sample.fold != number)
        mean, mean_square = np.mean([moments[row] for row in train or val], axis=0)
        return Fold(train=train, val=val, mean=mean, std=np.sqrt(mean_square - mean**2))

    # A healthy scan that is also in the data set could be one that the run is scored on.
    own = bytes.fromhex("".join([*sketches[: len(samples)], *tests.values()]))
    healthy_rows = range(len(rows) - len(healthy), len(rows))
    index = StoreIndex(
        size=size,
        ids=tuple(each.id if root == raw else f"{root.name}-{each.id}" for root, each in rows),
        folds=tuple(map(fold, range(FOLDS))),
        fingerprint=digest.hexdigest(),
        glands=tuple(range(len(samples), len(samples) + len(glands))),
        healthy=tuple(r for r in healthy_rows if not is_among(bytes.fromhex(sketches[r]), own)),
    )
    if healthy and not index.healthy:
        raise UserError("every healthy scan is in the data set already; set train.healthy=0")
    index.write(folder / INDEX, indent=None)
    return index

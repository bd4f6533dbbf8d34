"""Builds the sample store from what `fetch` wrote."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import GLANDS, HEALTHY, Sample, read_raw_index
from thyroseg.data.store import INDEX, SAMPLES, SKETCHES, Fold, Sketches, StoreIndex
from thyroseg.scan_area.cropping import (
    CONTEXT,
    STORED_CONTEXT,
    cut_out,
    fill_boxes,
    find_nodules,
    resize_to_square,
    widen_to_window,
)
from thyroseg.scan_area.grid import to_model_input
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scans.box import Box
from thyroseg.settings.fetch import FOLDS
from thyroseg.settings.stages import PreprocessSettings


class Row(NamedTuple):
    root: Path
    """Of its data set."""
    sample: Sample
    sketch: str
    moments: tuple[float, float]
    """The means of its pixels and of their squares."""
    holds_boxes: bool
    """Whether it is a model-labelled scan's second row, with the user's boxes to validate by."""
    has_nodule: bool


def build_store(raw: Path, folder: Path, settings: PreprocessSettings) -> StoreIndex:
    size = settings.image_size
    size = round(size * STORED_CONTEXT / CONTEXT) if settings.boxed else size
    manifest = read_raw_index(raw)
    scans = [(raw, sample) for sample in manifest.samples if sample.split == "trainval"]
    for root in filter(Path.exists, (raw / GLANDS, raw / HEALTHY)):
        scans += [(root, sample) for sample in read_raw_index(root).samples]

    def on_grid(scan: tuple[Path, Sample]) -> tuple[list[np.ndarray], str]:
        root, sample = scan
        grey, mask = sample.image_and_mask(root)
        source = to_model_input(grey, size, sample.box)
        sketch = make_sketch(grey, None if sample.box else source.area).hex()
        if settings.boxed:
            return [_nodule_pair(grey, *nodule, size) for nodule in find_nodules(mask)], sketch
        masks = [mask]
        if sample.boxes:
            masks.append(fill_boxes(sample.boxes, mask.shape))
        return [np.stack([source.pixels, _coverage(source.box.of(e), size)]) for e in masks], sketch

    digest, rows = hashlib.sha256(), []
    with (folder / SAMPLES).open("wb") as file:
        done = tracked(in_threads(on_grid, scans), "resizing", len(scans))
        for scan, (pairs, sketch) in zip(scans, done, strict=True):
            for place, pair in enumerate(pairs):
                file.write(pair.tobytes())
                digest.update(pair.tobytes())
                image = pair[0] / 255
                moments = float(image.mean()), float(np.square(image).mean())
                holds_boxes = place > 0 and not settings.boxed
                rows.append(Row(*scan, sketch, moments, holds_boxes, bool(pair[1].any())))
    own, glands, healthy = (
        tuple(number for number, row in enumerate(rows) if row.root == root)
        for root in (raw, raw / GLANDS, raw / HEALTHY)
    )
    if not own:
        raise UserError("no scan has a nodule to draw a box around")

    def test_sketch(sample: Sample) -> tuple[str, str]:
        return sample.id, make_sketch(sample.image(raw)).hex()

    tests = dict(in_threads(test_sketch, (s for s in manifest.samples if s.split == "test")))
    sketches = tuple(row.sketch for row in rows)
    Sketches(dataset=manifest.dataset, of_rows=sketches, of_tests=tests).write(
        folder / SKETCHES, indent=None
    )

    def fold(number: int) -> Fold:
        held_out = [row for row in own if rows[row].sample.fold == number]
        val = tuple(row for row in held_out if not rows[row].sample.boxes)
        if not any(rows[row].has_nodule for row in val):
            val += tuple(row for row in held_out if rows[row].holds_boxes)
        train = tuple(r for r in own if rows[r].sample.fold != number and not rows[r].holds_boxes)
        mean, mean_square = np.mean([rows[row].moments for row in train or own], axis=0)
        std, by_boxes = np.sqrt(mean_square - mean**2), any(rows[row].holds_boxes for row in val)
        patients = len({rows[row].sample.group or rows[row].sample.id for row in val})
        return Fold(
            train=train, val=val, val_patients=patients, mean=mean, std=std, by_boxes=by_boxes
        )

    # A healthy scan that is also in the data set could be one that the run is scored on.
    known = bytes.fromhex("".join([*sketches[: len(own)], *tests.values()]))
    index = StoreIndex(
        size=size,
        ids=tuple(
            row.sample.id if row.root == raw else f"{row.root.name}-{row.sample.id}" for row in rows
        ),
        folds=tuple(map(fold, range(FOLDS))),
        fingerprint=digest.hexdigest(),
        glands=glands,
        healthy=tuple(r for r in healthy if not is_among(bytes.fromhex(sketches[r]), known)),
    )
    index.write(folder / INDEX, indent=None)
    return index


def _nodule_pair(grey: np.ndarray, box: Box, nodule: np.ndarray, size: int) -> np.ndarray:
    window = widen_to_window(box, STORED_CONTEXT)
    image = resize_to_square(cut_out(grey, window), size)
    return np.stack([image, _coverage(cut_out(nodule, window), size)])


def _coverage(mask: np.ndarray, size: int) -> np.ndarray:
    return resize_to_square(mask * np.uint8(255), size)

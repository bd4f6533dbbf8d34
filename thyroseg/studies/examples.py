"""A few scans of each run with its masks, and the figure of them. Both stay out of git."""

from pathlib import Path

import numpy as np
from dvc.api import DVCFileSystem
from matplotlib.figure import Figure

from thyroseg.common.paths import PREDICTIONS, RAW
from thyroseg.data.raw import RAW_INDEX, RawIndex, true_mask
from thyroseg.evaluation.record import RunRecord
from thyroseg.scans.reading import read_own_mask, read_still
from thyroseg.studies.results import Result

SIZE_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


def example_ids(record: RunRecord) -> list[str]:
    """Chosen by nodule size alone, so every run shows the same scans and none is flattered."""
    images = sorted(record.scores["test"].images, key=lambda image: (image.nodule_share, image.id))
    places = (np.array(SIZE_QUANTILES) * len(images)).astype(int)
    return list(dict.fromkeys(images[place].id for place in places))


def example_file(folder: Path, name: str, kind: str, epoch: int | None = None) -> Path:
    return folder / (f"{name}.epoch_{epoch}" if epoch else f"{name}.{kind}")


def copy_examples(experiment: DVCFileSystem, record: RunRecord, folder: Path) -> None:
    manifest = RawIndex.model_validate_json(experiment.read_bytes(f"/{RAW.as_posix()}/{RAW_INDEX}"))
    files = {sample.id: sample.file for sample in manifest.samples}
    for name in example_ids(record):
        sources = {
            example_file(folder, name, "image"): RAW / "images" / files[name],
            example_file(folder, name, "truth"): RAW / "masks" / files[name],
        }
        for epoch in (None, *record.milestones):
            subfolder = "" if epoch in (None, record.training.best_epoch) else f"epoch_{epoch}/"
            target = example_file(folder, name, "predicted", epoch)
            sources[target] = PREDICTIONS / f"{subfolder}{name}.png"
        for target, source in sources.items():
            target.write_bytes(experiment.read_bytes(f"/{source.as_posix()}"))


def draw_masks_side_by_side(title: str, results: list[Result]) -> Figure | None:
    """Draws the same scans under each row's model. A clone that did not do the runs gets None."""
    shown = [row for row in results if row.scores and row.runs[0].examples_folder.exists()]
    if not shown:
        return None
    first, names = shown[0].runs[0].examples_folder, example_ids(shown[0].records[0])
    at_peak = shown[0].runs[0].settings.fetch.peak_masks
    figure = Figure(figsize=(1.9 * (2 + len(shown)), 0.6 + 1.7 * len(names)), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(len(names), 2 + len(shown), squeeze=False)
    for panels, name in zip(grid, names, strict=True):
        pictures = [
            ("scan", read_still(example_file(first, name, "image")) / 255),
            ("true mask", true_mask(example_file(first, name, "truth"), at_peak)),
        ]
        for row in shown:
            file = example_file(row.runs[0].examples_folder, name, "predicted", row.epoch)
            pictures.append((row.label, read_own_mask(file)))
        for axes, (label, pixels) in zip(panels, pictures, strict=True):
            axes.imshow(pixels, cmap="gray", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            if name == names[0]:
                axes.set_title(label, fontsize=10, parse_math=False)
        panels[0].set_ylabel(name, fontsize=8)
    return figure

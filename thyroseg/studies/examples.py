"""A few scans of each run, with its masks, kept outside git for the papers' picture figures."""

from pathlib import Path

import numpy as np
from dvc.api import DVCFileSystem

from thyroseg.common.paths import PREDICTIONS, RAW
from thyroseg.data.raw import RAW_INDEX, RawIndex
from thyroseg.evaluation.record import RunRecord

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

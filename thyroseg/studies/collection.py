"""Takes a finished experiment's record into git's folders, and a few of its masks beside them."""

from pathlib import Path

import numpy as np
from dvc.api import DVCFileSystem

from thyroseg.atomic import atomic_file, atomic_folder
from thyroseg.reports.record import RECORD, RunRecord
from thyroseg.sources.raw import MANIFEST, Manifest
from thyroseg.studies.runs import Run

SIZE_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


def example_ids(record: RunRecord) -> list[str]:
    """Chosen by nodule size alone, so every run shows the same scans and none is flattered."""
    images = sorted(record.scores["test"].images, key=lambda image: (image.nodule_share, image.id))
    places = (np.array(SIZE_QUANTILES) * len(images)).astype(int)
    return list(dict.fromkeys(images[place].id for place in places))


def collect(run: Run, revision: str) -> RunRecord:
    experiment = DVCFileSystem(rev=revision)
    content = experiment.read_bytes(f"/metrics/{RECORD}")
    record = RunRecord.model_validate_json(content)
    with atomic_folder(run.examples_folder) as folder:
        _copy_examples(experiment, record, folder)
    with atomic_file(run.record_file) as partial:
        partial.write_bytes(content)
    run.failure_file.unlink(missing_ok=True)
    return record


def _copy_examples(experiment: DVCFileSystem, record: RunRecord, folder: Path) -> None:
    manifest = Manifest.model_validate_json(experiment.read_bytes(f"/data/raw/{MANIFEST}"))
    files = {sample.id: sample.file for sample in manifest.samples}
    for name in example_ids(record):
        sources = {
            "image": f"raw/images/{files[name]}",
            "truth": f"raw/masks/{files[name]}",
            "predicted": f"predictions/{name}.png",
        }
        for epoch in record.milestones:
            own = f"predictions/epoch_{epoch}/{name}.png"
            is_best = epoch == record.training.best_epoch
            sources[f"epoch_{epoch}"] = sources["predicted"] if is_best else own
        for kind, source in sources.items():
            (folder / f"{name}.{kind}").write_bytes(experiment.read_bytes(f"/data/{source}"))

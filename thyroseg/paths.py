"""Where a project's stages read and write, as `dvc.yaml` declares it."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
# DVC deletes a stage's outputs before it runs, so they lie where nobody would keep a file.
OWNED = Path("data/dvc-owned")
LINKS = OWNED / "settings/links.txt"
RAW = OWNED / "raw"
PROCESSED = OWNED / "processed"
MODEL = OWNED / "model"
PREDICTIONS = OWNED / "predictions"
GALLERY = Path("plots/dvc-owned-gallery")
BUNDLE = Path("data/model.thyroseg")
METRICS = Path("metrics")
PLOTS = Path("plots")
SPLITS = Path("thyroseg-splits.csv")


def settings_of(stage: str) -> Path:
    return OWNED / "settings" / f"{stage}.json"


def workspace() -> Path:
    """The project itself. A queued experiment runs in a temporary copy, which this outlives."""
    return Path(os.environ.get("DVC_ROOT", "."))

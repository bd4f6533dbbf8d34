"""Where things lie in a project, from its top folder."""

import os
from pathlib import Path

# What the user writes.
PIPELINE, PARAMS, RECIPES = Path("dvc.yaml"), Path("params.yaml"), Path("recipes.yaml")
VERSION_PIN = Path("thyroseg-version.txt")
LOCAL_DATA = Path("data/local")
BUNDLES = Path("bundles")
STUDIES = Path("studies")
OWN_CODE = Path("own")

# DVC deletes a stage's outputs before it runs, so they lie where nobody would keep a file.
OWNED = Path("data/dvc-owned")
LINKS = OWNED / "settings/links.txt"
RAW = OWNED / "raw"
PROCESSED = OWNED / "processed"
UNPACKED = OWNED / "unpacked"
MODEL = OWNED / "model"
PREDICTIONS = OWNED / "predictions"
GALLERY = Path("plots/dvc-owned-gallery")
BUNDLE = Path("data/model.thyroseg")

# Results that git tracks.
METRICS, PLOTS = Path("metrics"), Path("plots")
RECORD = METRICS / "run.json"
SPLITS = Path("thyroseg-splits.csv")
STUDY_RECORDS, STUDY_TABLES, STUDY_CHARTS = METRICS / "runs", METRICS / "tables", PLOTS / "studies"

# What neither git nor DVC tracks.
RESUME = Path(".resume")
DISTILLED, STUDY_BUNDLES = BUNDLES / "distilled", BUNDLES / "studies"
STUDY_EXAMPLES = Path("data/studies")
REPORT = Path("build/report.html")


def settings_of(stage: str) -> Path:
    return OWNED / "settings" / f"{stage}.json"


def code_of(stage: str) -> Path:
    return OWNED / "code" / f"{stage}.txt"


def workspace() -> Path:
    """The project itself. A queued experiment runs in a temporary copy, which this outlives."""
    return Path(os.environ.get("DVC_ROOT", "."))

"""Where the stages read and write, as `dvc.yaml` declares it."""

from pathlib import Path

PARAMS = Path("params.yaml")
RAW = Path("data/raw")
PROCESSED = Path("data/processed")
MODEL = Path("data/model")
PREDICTIONS = Path("data/predictions")
BUNDLE = Path("data/model.thyroseg")
METRICS = Path("metrics")
PLOTS = Path("plots")


def settings_of(stage: str) -> Path:
    return Path("data/settings") / f"{stage}.json"

"""Checks `train.init_from` before any data is touched, and names its bundle by content."""

import hashlib
from pathlib import Path

from thyroseg.errors import UserError
from thyroseg.models.settings import NetworkSettings
from thyroseg.training.settings import StartingPoint

BUNDLES = Path("bundles")


def starting_point(given: str, network: NetworkSettings, dataset: str, fold: int) -> StartingPoint:
    from thyroseg.inference.bundle import SHIPPED, Bundle  # onnxruntime is slow to import.

    setting, path = f"train.init_from={given}", SHIPPED if given == "shipped" else Path(given)
    # DVC can watch a fixed folder, but not a path that may also be `none`.
    if given != "shipped" and not path.resolve().is_relative_to(BUNDLES.resolve()):
        raise UserError(
            f"{setting}: choose none, shipped, or a bundle in {BUNDLES}/, which DVC watches. "
            f"For the last run: cp data/model.thyroseg {BUNDLES}/first.thyroseg"
        )
    theirs = Bundle(path).description
    if (theirs.model, theirs.encoder) != (network.name, network.encoder):
        encoder = f" -S models.{theirs.model}.encoder={theirs.encoder}" if theirs.encoder else ""
        raise UserError(f"{setting} is another network; add -S model={theirs.model}{encoder}")
    seen = theirs.training_data
    if seen["dataset"] == dataset == "tn3k" and seen["fold"] != fold:
        raise UserError(f"{setting} was trained on the scans that fold {fold} validates on")
    with path.open("rb") as file:
        return StartingPoint(bundle=given, sha256=hashlib.file_digest(file, "sha256").hexdigest())

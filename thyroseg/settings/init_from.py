"""Checks `train.init_from` before any data is touched, and names its bundle by content."""

from typing import NamedTuple

from thyroseg.bundle.archive import SHIPPED, bundle_path, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.common.paths import BUNDLE, BUNDLES
from thyroseg.settings.train import StartingPoint


class Start(NamedTuple):
    point: StartingPoint
    encoder: str | None
    image_size: int
    """The run takes over both."""


def resolve_init_from(given: str, model: str, dataset: str, fold: int) -> Start:
    setting, path = f"train.init_from={given}", bundle_path(given)
    # DVC can watch a fixed folder, but not a path that may also be `none`.
    if given not in SHIPPED and not path.resolve().is_relative_to(BUNDLES.resolve()):
        raise UserError(
            f"{setting}: choose none, accurate, fast, or a bundle in {BUNDLES}/, which DVC "
            f"watches. For the last run: cp {BUNDLE} {BUNDLES}/first.thyroseg"
        )
    bundle = read_bundle(path)
    theirs, seen = bundle.description, bundle.description.training_data
    if theirs.model != model:
        raise UserError(f"{setting} is another network; add -S model={theirs.model}")
    both_tn3k = seen["dataset"] == dataset == "tn3k"
    if both_tn3k and seen["fold"] != fold:
        raise UserError(f"{setting} was trained on the scans that fold {fold} validates on")
    may_overlap = "phantom" not in (seen["dataset"], dataset) and not both_tn3k
    if may_overlap and bundle.trained_on is None:
        raise UserError(
            f"{setting} does not list the scans that it was trained on, so it could be scored on "
            "them; make it again with this release"
        )
    point = StartingPoint(bundle=given, sha256=bundle.sha256)
    return Start(point, theirs.encoder, theirs.preprocessing.image_size)

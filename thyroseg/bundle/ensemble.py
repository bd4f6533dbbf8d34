"""`thyroseg ensemble`: several bundles as one, whose map is the mean of theirs."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from thyroseg.bundle.archive import MAX_BYTES, Bundle, read_bundle
from thyroseg.bundle.description import BUNDLE_FORMAT, Description
from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.version import __version__
from thyroseg.scan_area.sketch import unite_sketches


def write_ensemble(names: Sequence[str], target: Path) -> Bundle:
    if target.exists():
        raise UserError(f"{target} exists; delete it, or choose another --out")
    bundles = list(map(read_bundle, names))
    members = tuple(member for bundle in bundles for member in bundle.members or [bundle])
    # Folds that kept their starting model share a graph, and each still has its vote.
    distinct = {(member.graph, member.description.model_dump_json()) for member in members}
    if len(members) < 2 or len(distinct) < len(members):
        raise UserError("an ensemble needs two or more models, and each of them once")
    if len({member.graph for member in members}) == 1:
        raise UserError(
            "these models all have the same weights, as when no run beat the model that it "
            "started from; use any one of them"
        )
    if len({member.description.is_boxed for member in members}) > 1:
        raise UserError("either every member takes a box, or none")
    if sum(len(member.graph) for member in members) > 0.99 * MAX_BYTES:
        raise UserError("the members are over a bundle's limit of 2 GB")
    lists = [bundle.trained_on for bundle in bundles]
    trained_on = None if None in lists else unite_sketches(filter(None, lists))
    description = _described([member.description for member in members])
    ensemble = Bundle(description, b"", trained_on, members=members)
    with atomic_file(target) as partial:
        ensemble.write(partial, deflate=True)
    return ensemble


def _described(members: list[Description]) -> Description:
    """It has no scores, as its members' were not taken on the same scans."""
    datasets = sorted({str(member.training_data.get("dataset")) for member in members})
    return Description(
        format=BUNDLE_FORMAT,
        thyroseg_version=__version__,
        model="ensemble",
        encoder=None,
        parameters=sum(member.parameters for member in members),
        preprocessing=max((each.preprocessing for each in members), key=lambda p: p.image_size),
        threshold=fmean(member.threshold for member in members),
        min_area=fmean(member.min_area for member in members),
        mirror=all(member.mirror for member in members),
        training_data={"dataset": " and ".join(datasets), "members": len(members)},
        scores={},
    )

"""Scores models on a folder of scans and masks: all on the same scans, none of which they saw."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.bundle.model import Model, require_whole_scan_model
from thyroseg.common.errors import UserError
from thyroseg.evaluation.image import ImageScore
from thyroseg.ingest.findings import LEFT_OUT, Findings
from thyroseg.ingest.labelled import LabelledFrame
from thyroseg.ingest.layout import find_pairs
from thyroseg.ingest.ledger import PLACES, TEST, Place, read_ledger
from thyroseg.ingest.patients import groups_of, patient_of_each_file
from thyroseg.ingest.splits import assign
from thyroseg.ingest.survey import Scan, Use, survey
from thyroseg.ingest.table import read_listings, without_skipped
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scan_area.wiping import keep_patches_alone, keep_tissue_alone
from thyroseg.scans.frame import find_calibration
from thyroseg.settings.fetch import FOLDS, Labels

SPLITS: dict[str, set[Place]] = {
    "test": {TEST},
    "val": {PLACES["fold 0"]},
    "trainval": set(PLACES.values()) - {TEST},
    **{f"fold{fold}": {PLACES[f"fold {fold}"]} for fold in range(FOLDS)},
}
INCLUDE = "--include-trained"


class Scored(NamedTuple):
    score: ImageScore
    agreement: float | None


@dataclass(frozen=True)
class FolderScores:
    root: Path
    labels: Labels | None
    scans: list[Scan]
    by_model: dict[Model, list[Scored]]
    """In the order of `scans`."""

    def images_of(self, model: Model) -> list[ImageScore]:
        return [each.score for each in self.by_model[model]]


def score_on_folder(
    models: Sequence[Model],
    root: Path,
    labels: Labels | None = None,
    split: str | None = None,
    include_trained: bool = False,
) -> FolderScores:
    _require_scorable(models, split, include_trained)
    findings, results = Findings(), dict[str, list[Scored] | None]()
    known = b"" if include_trained else b"".join(model.trained_on or b"" for model in models)

    def score(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        is_known = known and _is_among_sketches(labelled.frame.grey, area, known)
        results[name] = None if is_known else [_scored(m, name, labelled, area) for m in models]

    pairs = find_pairs(root, findings)
    listings = read_listings(root, pairs, findings)
    # A split is known only once every scan has been read, and most lie outside it.
    pairs = without_skipped(pairs, listings, findings)
    scans = survey(root, pairs, labels, findings, None if split else score)
    patients = patient_of_each_file(scans, listings, findings)
    if split:
        assigned = assign(scans, patients, listings, read_ledger(), findings)
        scans = [s for s, own in zip(scans, assigned, strict=True) if own.place in SPLITS[split]]
        if not findings.problems:
            revisit(root, scans, labels, score)
    seen = {patients[scan.pair.image] for scan in scans if results.get(scan.id, ()) is None}
    unseen = [scan for scan in scans if patients[scan.pair.image] not in seen]
    if seen:
        findings.notes[LEFT_OUT].append(
            f"{len(scans) - len(unseen)} of {len(scans)} scans, as a model trained on them or on "
            f"their patient. {INCLUDE} scores them too"
        )
    findings.report(sys.stderr)  # The scores alone go to standard output.
    if not unseen:
        which = " that no model trained on" if seen else ""
        raise UserError(f"{root} holds no {f'{split} ' if split else ''}scan to score{which}")
    unseen = list({scan.id: scan for scan in unseen}.values())
    groups = groups_of(unseen, patients)

    def in_group(scan: Scan, place: int) -> Scored:
        own = (results[scan.id] or [])[place]
        return own._replace(score=replace(own.score, group=groups.get(scan.id)))

    by_model = {m: [in_group(scan, place) for scan in unseen] for place, m in enumerate(models)}
    return FolderScores(root, labels, unseen, by_model)


def revisit(root: Path, scans: Sequence[Scan], labels: Labels | None, use: Use) -> None:
    """Reads these scans' pixels again."""
    wanted = {scan.id for scan in scans}

    def use_if_wanted(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        if name in wanted:
            use(name, labelled, area)

    pairs = list(dict.fromkeys(scan.pair for scan in scans))
    survey(root, pairs, labels, Findings(), use_if_wanted)


def _is_among_sketches(grey: np.ndarray, area: ScanArea, known: bytes) -> bool:
    """Sketches a scan as `preprocess` does, or once did: after `fetch` has blanked its frame."""
    stored = keep_tissue_alone(grey, [area]), keep_patches_alone(grey, area)
    distinct = stored[:1] if np.array_equal(*stored) else stored
    return any(is_among(make_sketch(each), known) for each in distinct)


def _scored(model: Model, name: str, labelled: LabelledFrame, area: ScanArea) -> Scored:
    found = model.map(labelled.frame.grey, area.box)
    calibration = find_calibration(labelled.frame.calibration, *area.box.centre)
    spacing = calibration.spacing if calibration else None
    return Scored(
        ImageScore.of(name, model.cut(found).mask, labelled.mask, spacing), found.agreement
    )


def _require_scorable(models: Sequence[Model], split: str | None, include_trained: bool) -> None:
    if split not in (None, *SPLITS):
        raise UserError(f"--split {split}: choose from {', '.join(SPLITS)}")
    if len({model.name for model in models}) < len(models):
        raise UserError("--model names one model twice")
    for model in map(require_whole_scan_model, models):
        dataset = str(model.description.training_data.get("dataset"))
        saw_real_scans = "tn3k" in dataset or "folder" in dataset
        if model.trained_on is None and saw_real_scans and not include_trained:
            raise UserError(
                f"{model.name} does not list the scans that it trained on; if none is in this "
                f"folder, add {INCLUDE}"
            )

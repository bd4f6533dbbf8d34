"""Scores a model on a folder of scans and masks, whatever splits the folder has."""

import sys
from collections.abc import Collection
from pathlib import Path

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.data.folder.findings import Findings
from thyroseg.data.folder.layout import find_pairs
from thyroseg.data.folder.pairs import LabelledFrame
from thyroseg.data.folder.survey import survey
from thyroseg.data.folder.table import read_listings, without_skipped
from thyroseg.evaluation.image import ImageScore
from thyroseg.scans.area import ScanArea


def score_on_folder(model: Model, root: Path, labels: Collection[int] | None) -> list[ImageScore]:
    scores: dict[str, ImageScore] = {}

    def score(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        predicted = model.segment(labelled.frame.grey, area.box).mask
        scores[name] = ImageScore.of(name, predicted, labelled.mask)

    findings = Findings()
    pairs = find_pairs(root, findings)
    pairs = without_skipped(pairs, read_listings(root, pairs, findings), findings)
    scans = survey(root, pairs, labels, findings, score)
    findings.report(sys.stderr)  # The scores alone go to standard output.
    if not scans:
        raise UserError(f"{root} holds no scan to score")
    return [scores[scan.id] for scan in scans]

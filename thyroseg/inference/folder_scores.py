"""Scores a bundle on a folder of scans and masks, whatever splits the folder has."""

import sys
from collections.abc import Collection
from pathlib import Path

from thyroseg.errors import UserError
from thyroseg.inference.bundle import Bundle
from thyroseg.inference.prediction import segment
from thyroseg.scans.area import ScanArea
from thyroseg.scoring.image import ImageScore
from thyroseg.sources.folder.findings import Findings
from thyroseg.sources.folder.layout import find_pairs
from thyroseg.sources.folder.pairs import LabelledFrame
from thyroseg.sources.folder.survey import survey
from thyroseg.sources.folder.table import read_listings, without_skipped


def score_bundle(bundle: Bundle, root: Path, labels: Collection[int] | None) -> list[ImageScore]:
    scores: dict[str, ImageScore] = {}

    def score(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        predicted = segment(bundle, labelled.frame.grey, area.box).mask
        scores[name] = ImageScore.of(name, predicted, labelled.mask)

    findings = Findings()
    pairs = find_pairs(root, findings)
    pairs = without_skipped(pairs, read_listings(root, pairs, findings), findings)
    scans = survey(root, pairs, labels, findings, score)
    findings.report(sys.stderr)  # The scores alone go to standard output.
    if not scans:
        raise UserError(f"{root} holds no scan to score")
    return [scores[scan.id] for scan in scans]

"""Scores contenders on a team's manifest: all on the same scans, none of which they trained on."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.evaluation.contenders import INCLUDE, Contender, MaskFolder
from thyroseg.evaluation.image import ImageScore, keep_comparable
from thyroseg.ingest.accounts import note_what_is_left_out
from thyroseg.ingest.findings import LEFT_OUT
from thyroseg.ingest.ledger import FOLD_PLACES, PLACES, TEST, Place
from thyroseg.ingest.manifest import Manifest, read_manifest
from thyroseg.ingest.patients import name_groups
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scan_area.wiping import keep_patches_alone, keep_tissue_alone
from thyroseg.settings.fetch import Choices

SPLITS: dict[str, set[Place]] = {
    "test": {TEST},
    "val": {FOLD_PLACES[0]},
    "trainval": set(PLACES.values()) - {TEST},
    **{f"fold{place.fold}": {place} for place in FOLD_PLACES},
}


@dataclass(frozen=True)
class FolderScores:
    manifest: Manifest
    scans: list[Scan]
    contenders: Sequence[Contender]
    by_name: dict[str, list[ImageScore]]
    """Each contender's, in the order of `scans`."""
    agreements: dict[tuple[str, str], float]
    """Of an ensemble, by its name and the scan's id."""
    cells: dict[str, str] | None
    """Each file's value in the column to score by, if there is one."""


def score_on_folder(
    contenders: Sequence[Contender],
    root: Path,
    choices: Choices,
    split: str | None = None,
    column: str | None = None,
) -> FolderScores:
    """Reads the folder's manifest, and scores its usable scans, or those of one split."""
    if split not in (None, *SPLITS):
        raise UserError(f"--split {split}: choose from {', '.join(SPLITS)}")
    if len({each.name for each in contenders}) < len(contenders):
        raise UserError("--model names one model twice")
    known = b"".join(each.trained_on for each in contenders)
    scores: dict[str, dict[str, ImageScore]] = {each.name: {} for each in contenders}
    agreements, seen = {}, set()

    def score(scan: Scan, pixels: Pixels) -> None:
        if scan.left_out:
            return
        if known and _is_among_sketches(pixels, known):
            seen.add(scan.id)
            return
        for each in contenders:
            mask, agreement = each.outline(scan, pixels)
            scores[each.name][scan.id] = ImageScore.of(
                scan.id, mask, pixels.outlines, scan.spacing, boxes=scan.boxes
            )
            if agreement is not None:
                agreements[each.name, scan.id] = agreement

    # One pass does where nothing has to be known of the whole folder first.
    folders = [each for each in contenders if isinstance(each, MaskFolder)]
    needs_two = bool(split or folders or column)
    manifest = read_manifest(root, choices, None if needs_two else score)
    findings, scans = manifest.findings, manifest.scans
    note_what_is_left_out(manifest)
    if findings.problems:
        findings.report(sys.stderr)
    cells = manifest.read_column(column) if column else None
    scans = [scan for scan in scans if not split or scan.place in SPLITS[split]]
    for folder in folders:
        folder.pair_with(manifest, scans)
    if needs_two:
        manifest.revisit(scans, score)

    patients = {row.patient for row in manifest.rows if row.id in seen}
    unseen = [scan for scan in scans if scan.patient not in patients]
    comparable = keep_comparable([scores[contenders[0].name][scan.id] for scan in unseen])
    if seen:
        findings.notes[LEFT_OUT].append(
            f"{len(scans) - len(unseen)} of {len(scans)} scans, as a model trained on them or on "
            f"their patient. {INCLUDE} scores them too"
        )
    if boxed := len(unseen) - len(comparable):
        findings.notes[LEFT_OUT].append(f"{boxed} scans with boxes, as Dice needs an outline")
    findings.report(sys.stderr)  # The scores alone go to standard output.
    if not unseen:
        which = " that no model trained on" if seen else ""
        raise UserError(f"{root} holds no {f'{split} ' if split else ''}scan to score{which}")
    ids = {each.id for each in comparable}
    scored = [scan for scan in unseen if scan.id in ids]
    groups = name_groups(scored)
    by_name = {
        name: keep_comparable([replace(own.pop(e.id), group=groups.get(e.id)) for e in scored])
        for name, own in scores.items()
    }
    return FolderScores(manifest, scored, contenders, by_name, agreements, cells)


def _is_among_sketches(pixels: Pixels, known: bytes) -> bool:
    """Sketches a scan as `preprocess` does, or once did: after `fetch` has blanked its frame."""
    grey, area = pixels.frame.grey, pixels.area
    stored = keep_tissue_alone(grey, [area]), keep_patches_alone(grey, area)
    distinct = stored[:1] if np.array_equal(*stored) else stored
    return any(is_among(make_sketch(each), known) for each in distinct)

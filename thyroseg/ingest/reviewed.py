"""A results folder that has been reviewed, as labels for the folder of scans that it is of."""

from collections import defaultdict
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.common.journal import Entry, Journal, Session, hash_file, read_stamp
from thyroseg.ingest.findings import Findings
from thyroseg.ingest.formats.legends import Legends
from thyroseg.ingest.inventory import Inventory, Kind
from thyroseg.ingest.layout import read_entries
from thyroseg.ingest.pairs import LabelFile, Pair

UNCHECKED = "nobody has accepted or corrected it"
NO_LABELS = {
    "unchecked": UNCHECKED,
    "failed": UNCHECKED,
    "skipped": "it was skipped in the review",
}


def find_reviewed_folder(results: Path) -> Path | None:
    """Gives the folder of scans, if `results` is where `thyroseg serve` saved their review."""
    if not (session := Session.find(results)):
        return None
    if not (folder := Path(session.folder)).is_dir():
        raise UserError(
            f"{results} is the review of {folder}, which is gone. If it has moved, open it once "
            f"with `thyroseg serve FOLDER --out {results}`"
        )
    return folder


def pair_reviewed(root: Path, results: Path, files: Inventory, findings: Findings) -> list[Pair]:
    """Pairs each scan below `root` with the masks that a person has accepted or corrected."""
    journal, no_legend = Journal(results), Legends(root, []).find("")
    by_path = defaultdict(list)
    for entry in journal.entries.values():
        by_path[entry.path].append(entry)
    for kind in files.keys() - {Kind.BY_NAME}:
        findings.unused_files |= dict.fromkeys(files[kind], "the labels are those of the review")
    pairs, used = [], set()
    for scan in read_entries(root, files[Kind.BY_NAME]):
        own = next((e for e in by_path[scan.path] if _is_of(e, root / scan.path)), None)
        masks = own.labels if own else ()
        labels = tuple(LabelFile(n, str(results.absolute() / mask)) for n, mask in masks)
        cause = NO_LABELS.get(own.status, "it has no outline to learn from") if own else UNCHECKED
        folder, cause = scan.folder, "" if labels else cause
        pairs.append(
            Pair(scan.path, labels, folder.split, folder.place, scan.stem, no_legend, cause)
        )
        used.add(own.stem if own else "")
    if lost := [e.name for e in journal.entries.values() if e.labels and e.stem not in used]:
        findings.notes["Reviewed"].append(
            f"{len(lost)} scans have changed or gone since their review, first {lost[0]}"
        )
    if not any(pair.labels for pair in pairs):
        raise UserError(f"{results} holds no accepted or corrected scan yet")
    # The masks are accounted for like any other label file.
    files[Kind.BY_NAME] += [label.path for pair in pairs for label in pair.labels]
    return sorted(pairs, key=lambda pair: pair.image)


def _is_of(entry: Entry, file: Path) -> bool:
    return file.is_file() and (entry.stamp == read_stamp(file) or entry.content == hash_file(file))

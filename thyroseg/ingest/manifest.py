"""A team's folder as one table. Whatever needs its scans, labels, patients or splits takes this."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import SPLITS, UNPAIRED, Findings, name_setting
from thyroseg.ingest.inventory import Inventory, Kind, take_inventory
from thyroseg.ingest.label_choice import check_choice
from thyroseg.ingest.layout import find_pairs
from thyroseg.ingest.ledger import read_ledger
from thyroseg.ingest.pairs import Pair
from thyroseg.ingest.patients import number_patients
from thyroseg.ingest.reviewed import find_reviewed_folder, pair_reviewed
from thyroseg.ingest.rows import PICTURE_DIGITS, Pixels, Scan, Use
from thyroseg.ingest.splits import assign_splits
from thyroseg.ingest.survey import survey_pairs
from thyroseg.ingest.table import Listing, read_column, read_listings
from thyroseg.settings.fetch import Choices

NO_MASK = "it has no mask"


@dataclass(frozen=True)
class Manifest:
    root: Path
    choices: Choices
    rows: list[Scan]
    """Every scan, used or left out, in the order of the files."""
    files: Inventory
    findings: Findings

    @cached_property
    def scans(self) -> list[Scan]:
        """Those that are used, in the order of their ids, which renaming a file does not change."""
        return sorted((row for row in self.rows if not row.left_out), key=lambda scan: scan.id)

    @property
    def fingerprint(self) -> str:
        """The ids stand for the pixels, so it is known without writing a file."""
        lines = (f"{scan.id} {scan.place}\n" for scan in self.scans)
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def check_trainable(self) -> None:
        """Adds a problem unless a run would have both scans to train on and to validate on."""
        places = {scan.place for scan in self.scans if scan.place and scan.place.split != "test"}
        if len(places) < 2 and not self.findings.problems:
            self.findings.add_problem(
                SPLITS,
                "too few scans or patients to both train and validate; add more, or give each "
                "file its patient and split in patients.csv",
            )

    def look_up(self, ids: Collection[str]) -> list[Scan]:
        """Gives the rows of these ids, or all. An id is still found once its label is corrected."""
        wanted = {name[:PICTURE_DIGITS]: name for name in ids}
        if unknown := wanted.keys() - {row.picture for row in self.rows}:
            raise UserError(f"no scan in this folder has the id {wanted[min(unknown)]}")
        return [row for row in self.rows if row.id and (row.picture in wanted or not ids)]

    def read_column(self, name: str) -> dict[str, str]:
        """Gives each file's cell in that column of the team's table."""
        pairs = list(dict.fromkeys(row.pair for row in self.rows))
        return read_column(self.root, self.files[Kind.DOCUMENT], pairs, name)

    def revisit(self, scans: Collection[Scan], use: Use) -> None:
        """Reads these scans' pixels again, and hands them to `use` with their rows."""
        wanted = {(scan.pair, scan.frame, scan.pane): scan for scan in scans}

        def use_if_wanted(again: Scan, pixels: Pixels) -> None:
            if scan := wanted.get((again.pair, again.frame, again.pane)):
                use(scan, pixels)

        pairs, findings = list(dict.fromkeys(scan.pair for scan in scans)), Findings()
        survey_pairs(self.root, pairs, self.choices, findings, use_if_wanted)
        if findings.problems:
            raise UserError(next(iter(findings.problems.values()))[0])


def read_manifest(root: Path, choices: Choices, use: Use | None = None) -> Manifest:
    """Reads a folder once. `use` gets each scan's pixels before its split is known."""
    findings, results = Findings(), root
    if reviewed := find_reviewed_folder(results):
        root, files = reviewed, take_inventory(reviewed)
        pairs = pair_reviewed(root, results, files, findings)
    else:
        files = take_inventory(root)
        pairs = find_pairs(root, files, findings)
    expected = [
        p for p in pairs if p.labels or (choices.unlabelled == "healthy" and not p.left_out)
    ]
    listings = read_listings(root, files, pairs, expected, findings)
    _set_aside(pairs, listings, choices, findings)
    rows = survey_pairs(root, pairs, choices, findings, use)
    check_choice(rows, choices.labels, findings)
    was_read = [row for row in rows if row.id or row.frame]
    nameless = number_patients(was_read, listings, choices.patient_folder, findings)
    # Where nothing else tells, even an unmarked frame that two clips share shows one patient.
    witnesses = [row for row in rows if row.left_out and row.signature and row.pair in nameless]
    assign_splits(
        [row for row in rows if not row.left_out], witnesses, listings, read_ledger(), findings
    )
    _settle_patients(was_read)
    return Manifest(root, choices, rows, files, findings)


def _set_aside(
    pairs: list[Pair], listings: dict[str, Listing], choices: Choices, findings: Findings
) -> None:
    """Marks the scans that need not be read. One without a mask may be a mistake in a name."""
    for pair in (each for each in pairs if not each.left_out):
        if (listing := listings.get(pair.image)) and listing.split == "skip":
            pair.left_out = "the table marks it skip"
        elif not pair.labels and choices.unlabelled != "healthy":
            pair.left_out = NO_MASK
    lacking = [pair.image for pair in pairs if pair.left_out == NO_MASK]
    if lacking and choices.unlabelled == "auto":
        findings.problems[UNPAIRED] += [f"{image} has no mask" for image in lacking]
        findings.notes[UNPAIRED].append(
            f"leave the scans without a mask out with {name_setting('unlabelled', 'skip')}. "
            "If they have no nodule, give healthy in place of skip"
        )


def _settle_patients(rows: list[Scan]) -> None:
    """Gives a file's left-out rows the patient that its others have joined, and closes the gaps."""
    joined = {row.pair: row.patient for row in rows if row.place}
    numbers = Counter[int]()
    for row in rows:
        row.patient = numbers.setdefault(joined.get(row.pair, row.patient), len(numbers) + 1)
        row.signature, row.place = b"", None if row.left_out else row.place

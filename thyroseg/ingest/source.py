"""From a user's folder to the raw data set, which gets tissue and no name, patient or tag."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError, printable
from thyroseg.data.raw import RawIndex, Sample, write_raw_index
from thyroseg.ingest.findings import SPLITS, Findings
from thyroseg.ingest.labelled import LabelledFrame
from thyroseg.ingest.layout import find_pairs
from thyroseg.ingest.ledger import Place, add_to_ledger, read_ledger
from thyroseg.ingest.patients import groups_of, patient_of_each_file
from thyroseg.ingest.splits import assign, without_leaks
from thyroseg.ingest.survey import PICTURE_DIGITS, Scan, Use, survey
from thyroseg.ingest.table import read_listings, without_skipped
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.settings.fetch import Labels


@dataclass(frozen=True)
class Audit:
    scans: list[Scan]
    kept: dict[str, Place]
    """By id."""
    patients: dict[str, str]
    """By file."""
    findings: Findings

    @property
    def samples(self) -> list[Sample]:
        scans = {scan.id: scan for scan in self.scans if scan.id in self.kept}
        groups = groups_of(scans.values(), self.patients)
        return [
            Sample(
                id=name,
                split=place.split,
                fold=place.fold,
                file=f"{name}.png",
                box=scans[name].box,
                group=groups.get(name),
                spacing=scans[name].spacing,
            )
            for name, place in self.kept.items()
        ]

    @property
    def fingerprint(self) -> str:
        """The ids stand for the pixels, so it is known without writing a file."""
        lines = sorted(f"{name} {place}\n" for name, place in self.kept.items())
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def report(self) -> None:
        """Raises if the folder has a problem."""
        counts = Counter(map(str, self.kept.values()))
        shares = ", ".join(f"{place}: {count}" for place, count in sorted(counts.items()))
        print(f"usable scans: {len(self.kept)} ({shares or 'none'})", flush=True)
        self.findings.report()

    def lines_for(self, ids: list[str] | None) -> list[str]:
        """An id is still found after its mask has been corrected."""
        wanted = {name[:PICTURE_DIGITS]: name for name in ids or ()}
        if unknown := wanted.keys() - {scan.picture for scan in self.scans}:
            raise UserError(f"no scan in this folder has the id {wanted[min(unknown)]}")
        return [
            f"{scan.id}\t{self.kept.get(scan.id, 'left out')}\t{printable(scan.name)}"
            for scan in self.scans
            if not wanted or scan.picture in wanted
        ]


def audit_folder(root: Path, labels: Labels | None, use: Use | None = None) -> Audit:
    findings = Findings()
    pairs = find_pairs(root, findings)
    listings = read_listings(root, pairs, findings)
    scans = survey(root, without_skipped(pairs, listings, findings), labels, findings, use)
    # In the order of their content, renaming files changes nothing.
    scans.sort(key=lambda scan: scan.id)
    ledger, patients = read_ledger(), patient_of_each_file(scans, listings, findings)
    assigned = assign(scans, patients, listings, ledger, findings)
    indices = without_leaks(scans, assigned, ledger, findings)
    kept = {scans[index].id: assigned[index].place for index in indices}
    if not findings.problems and len({p.fold for p in kept.values() if p.split == "trainval"}) < 2:
        findings.problems[SPLITS].append(
            "too few scans or patients to both train and validate; add more, or give each file "
            "its patient and split in patients.csv"
        )
    return Audit(scans, kept, patients, findings)


def fetch_folder(raw: Path, root: Path, labels: Labels | None) -> RawIndex:
    def write(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        # The frame around the tissue often shows the patient's name.
        blanked = keep_tissue_alone(labelled.frame.grey, [area])
        for kind, pixels in (("images", blanked), ("masks", labelled.mask)):
            with atomic_file(raw / kind / f"{name}.png") as partial:  # Copies share a name.
                Image.fromarray(pixels).save(partial, "PNG", compress_level=1)

    audit = audit_folder(root, labels, write)
    audit.report()
    for name in {scan.id for scan in audit.scans} - audit.kept.keys():
        for kind in ("images", "masks"):
            (raw / kind / f"{name}.png").unlink()
    add_to_ledger({name[:PICTURE_DIGITS]: place for name, place in audit.kept.items()})
    credit = "the user's own scans and masks"
    return write_raw_index(raw, "folder", credit, audit.samples, audit.fingerprint)

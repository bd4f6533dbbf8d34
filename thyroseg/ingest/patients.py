"""Which files are one patient's: those that share a table's id, a PatientID or a folder."""

from collections.abc import Collection

from scipy.cluster.hierarchy import DisjointSet

from thyroseg.ingest.findings import PATIENTS, Findings
from thyroseg.ingest.pairs import Pair
from thyroseg.ingest.patient_folders import ask_for_level, choose_level, list_levels
from thyroseg.ingest.rows import Scan
from thyroseg.ingest.table import Listing
from thyroseg.settings.fetch import PatientFolder

Clue = dict[Pair, str]
"""What one source calls each file's patient."""


def number_patients(
    scans: list[Scan], listings: dict[str, Listing], level: PatientFolder, findings: Findings
) -> set[Pair]:
    """Numbers these rows' patients, and gives the files without a clue. Each of those is one."""
    pairs = dict.fromkeys(scan.pair for scan in scans)
    listed = {p: own.patient for p in pairs if (own := listings.get(p.image)) and own.patient}
    tagged = {scan.pair: scan.dicom_patient for scan in scans if scan.dicom_patient}
    # One id on every file may be an anonymiser's, so it does not settle who is who.
    is_one_id = len(set(tagged.values())) == 1
    is_settled = all(pair in listed or (pair in tagged and not is_one_id) for pair in pairs)
    number, filed = _read_folders(pairs, level, bool(listed), is_settled, findings)
    if is_one_id and len(set(map((listed or filed).get, tagged))) > 1:
        tagged = {}
    clues = {
        "the table": listed,
        "DICOM's PatientID": tagged,
        f"the folders of level {number}": filed,
    }
    files = DisjointSet(pairs)
    for clue in clues.values():
        first_files: dict[str, Pair] = {}
        for pair, patient in clue.items():
            files.merge(pair, first_files.setdefault(patient, pair))
    numbers: dict[Pair, int] = {}
    for scan in scans:
        scan.patient = numbers.setdefault(files[scan.pair], len(numbers) + 1)
    if sources := [source for source, clue in clues.items() if clue]:
        findings.notes[PATIENTS].append(f"told by {' and '.join(sources)}: {len(numbers)}")
    if unknown := set(pairs).difference(*clues.values()):
        findings.notes[PATIENTS].append(
            f"files that no table, PatientID or folder gives a patient: {len(unknown)}. "
            "Each counts as a patient of its own, along with any copies of it"
        )
    return unknown


def name_groups(scans: Collection[Scan]) -> dict[str, str]:
    """Gives each scan that shares its patient the first of their ids, which tells nothing else."""
    ids: dict[int, list[str]] = {}
    for scan in scans:
        ids.setdefault(scan.patient, []).append(scan.id)
    firsts = {min(own): own for own in ids.values() if len(own) > 1}
    return {name: first for first, own in firsts.items() for name in own}


def _read_folders(
    pairs: Collection[Pair],
    given: PatientFolder,
    has_table: bool,
    is_settled: bool,
    findings: Findings,
) -> tuple[int, Clue]:
    """Gives the patients' level, or 0 for none, and each file's folder there."""
    number = given if isinstance(given, int) else 0
    if given == "auto" and (levels := list_levels(pairs)):
        level = choose_level(levels)
        if level and (level.is_named_for_patients or not has_table):
            number = level.number
        elif not is_settled:
            findings.add_problem(PATIENTS, ask_for_level(levels))
    # A table may be there to say that train/p1 and test/p1 are two people.
    filed = {
        pair: f"{pair.split if has_table else ''}/{pair.place[number - 1]}"
        for pair in pairs
        if 0 < number <= len(pair.place)
    }
    if number and pairs and not filed:
        findings.add_problem(PATIENTS, f"no scan lies in a folder of level {number}")
    return number, filed

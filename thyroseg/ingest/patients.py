"""Which files are one patient's, by the table, DICOM's PatientID and a folder for each."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection

from scipy.cluster.hierarchy import DisjointSet

from thyroseg.ingest.findings import PATIENTS, Findings
from thyroseg.ingest.pair import Pair
from thyroseg.ingest.survey import Scan
from thyroseg.ingest.table import Listing
from thyroseg.scans.identity import hash_patient

NAMES_A_PATIENT = re.compile(r"(p|pt|pat|patient|pid|sub|subj|subject|case|mrn|id) ?(id ?)?\d.*")
CATEGORY = re.compile(
    r"(benign|malignant|normal|healthy|cancer|nodules?|positive|negative|class|ti ?rads|tr"
    r"|left|right|trans(verse)?|long(itudinal)?|sagittal|axial"
    r"|site|hospital|cent(er|re)|scanner|batch|part|fold|group|export)( ?[a-z]| ?\d+[abc]?)?"
    r"|(19|20)\d\d( \d\d)?"
)
GRADE = re.compile(r"[0-6][abc]?")
# Fewer folders than this, under names that say nothing, are sites or classes.
FEWEST_PATIENTS = 5


def patient_of_each_file(
    scans: list[Scan], listings: dict[str, Listing], findings: Findings
) -> dict[str, str]:
    """A hash for each file, which all of a patient's files share. Any clue joins two files."""
    clues = _clues(scans, listings)
    files = DisjointSet(scan.pair.image for scan in scans)
    first_file: dict[str, str] = {}
    for clue in clues.values():
        for image, patient in clue.items():
            files.merge(image, first_file.setdefault(patient, image))
    # Without a clue a file is a patient of its own, so that a cine loop's frames stay together.
    # Its pixels draw its split, and its name only tells it from a copy.
    own = {
        scan.pair.image: hashlib.sha256(scan.first_frame.encode()).hexdigest() + scan.pair.image
        for scan in scans
    }
    patients: dict[str, str] = {}
    for group in files.subsets():
        hashes = ([each[i] for i in group if i in each] for each in (*clues.values(), own))
        patients |= dict.fromkeys(group, min(next(filter(None, hashes))))

    if clues:
        findings.notes[PATIENTS].append(f"told by {' and '.join(clues)}: {files.n_subsets}")
    if unknown := len(set(own).difference(*clues.values())):
        findings.notes[PATIENTS].append(
            f"files that no table, PatientID or folder gives a patient: {unknown}. "
            "Each counts as a patient of its own"
        )
    return patients


def _clues(scans: list[Scan], listings: dict[str, Listing]) -> dict[str, dict[str, str]]:
    """By source, surest first: the hash that it gives each file."""
    pairs = {scan.pair for scan in scans}
    listed = {
        pair.image: patient
        for pair in pairs
        if (patient := listings.get(pair.image, Listing(None, None)).patient)
    }
    tagged = {scan.pair.image: scan.patient for scan in scans if scan.patient}
    filed = _by_folder(pairs, may_guess=not listed)
    if len(set(tagged.values())) == 1 and len(set(map((listed or filed).get, tagged))) > 1:
        tagged = {}  # An anonymiser gave them all one id.
    clues = {"the table": listed, "DICOM's PatientID": tagged, "their folders": filed}
    return {source: clue for source, clue in clues.items() if clue}


def _by_folder(pairs: Collection[Pair], may_guess: bool) -> dict[str, str]:
    """A folder that is named like a patient, or else the first level that has many folders."""
    shared = set.intersection(*(set(pair.place.split("/")) for pair in pairs)) if pairs else set()
    folders = {
        pair: [
            name
            for name in pair.place.split("/")
            if name and name not in shared and not CATEGORY.fullmatch(name)
        ]
        for pair in pairs
    }
    found = {
        pair: name
        for pair, names in folders.items()
        if (name := next(filter(NAMES_A_PATIENT.fullmatch, names), None))
    }
    if not may_guess:
        # The table may be there to say that train/p1 and test/p1 are two people.
        return {pair.image: hash_patient(f"{pair.split}/{name}") for pair, name in found.items()}
    for depth in range(max(map(len, folders.values()), default=0)):
        level = {pair: names[depth] for pair, names in folders.items() if len(names) > depth}
        distinct = set(level.values())
        if len(distinct) >= FEWEST_PATIENTS and not all(map(GRADE.fullmatch, distinct)):
            found = level | found
            break
    return {pair.image: hash_patient(name) for pair, name in found.items()}


def groups_of(scans: Collection[Scan], patients: dict[str, str]) -> dict[str, str]:
    """By id, for scans that share a patient: the first of their ids, which tells nothing else."""
    ids: dict[str, set[str]] = defaultdict(set)
    for scan in scans:
        ids[patients[scan.pair.image]].add(scan.id)
    firsts = {min(own): own for own in ids.values() if len(own) > 1}
    return {name: first for first in sorted(firsts, reverse=True) for name in firsts[first]}

"""Each patient's split: the one that it had, or was given, or else the one that is emptiest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from thyroseg.common import paths
from thyroseg.ingest.findings import DUPLICATES, SPLITS, Findings
from thyroseg.ingest.ledger import FOLD_PLACES, TEST, TRAIN_ONLY, Place
from thyroseg.ingest.names import SplitName
from thyroseg.ingest.rows import Scan
from thyroseg.ingest.table import Listing
from thyroseg.scan_area.likeness import find_similar_pairs
from thyroseg.settings.fetch import FOLDS

# The test split gets a fifth of the patients, so five for every four that a fold gets. Two folds
# come first, since a run needs them.
SHARES = {**dict.fromkeys(FOLD_PLACES[:2], 4), TEST: 5, **dict.fromkeys(FOLD_PLACES[2:], 4)}
WAYS_OUT = (
    f"Mark one side skip in patients.csv, or delete {paths.SPLITS} to draw all splits again, "
    "which makes earlier runs' scores void"
)
Ledger = dict[str, Place]


@dataclass(slots=True, eq=False)
class Patient:
    scans: list[Scan] = field(default_factory=list)
    given: SplitName | None = None
    """What the user said, if anything."""
    place: Place | None = None
    """The one that it had, until the others are drawn."""

    @property
    def size(self) -> int:
        return sum(not scan.left_out for scan in self.scans)


def assign_splits(
    scans: list[Scan],
    witnesses: list[Scan],
    listings: dict[str, Listing],
    ledger: Ledger,
    findings: Findings,
) -> None:
    """Gives each scan its place, or leaves it out as a copy.

    Patients that have the same picture, or nearly, become one, unless their splits are fixed.
    `witnesses` are rows that are left out, and whose pictures count toward that alone.
    """
    scans = sorted(scans, key=lambda scan: scan.id)  # So that renaming files changes nothing.
    patients: dict[int, Patient] = defaultdict(Patient)
    for scan in scans:
        patients[scan.patient].scans.append(scan)
    by_picture = ((picture, list(own)) for picture, own in groupby(scans, lambda e: e.picture))
    copies = {picture: own for picture, own in by_picture if len(own) > 1}
    _recall_places(patients, copies, listings, ledger, findings)
    of_file = {scan.pair: scan for scan in scans} if witnesses else {}
    compared, apart = [*scans, *(row for row in witnesses if row.pair in of_file)], []
    for *indices, cosine in find_similar_pairs([scan.signature for scan in compared]):
        first, second = (compared[index] for index in indices)
        one, other = (of_file[e.pair] if e.left_out else e for e in (first, second))
        if not (_join(one.patient, other.patient, patients) or second.left_out):
            apart.append((first, second, cosine))
    for own in copies.values():  # A picture may be too flat for its signature to say anything.
        apart += [(own[0], e, 1.0) for e in own if not _join(own[0].patient, e.patient, patients)]
    # A copy that is left out must not count in the draw, and one in another split may be a leak.
    for own in (each for each in copies.values() if len({scan.patient for scan in each}) == 1):
        _leave_copies_out(own)
    _draw_places(list(patients.values()))
    _leave_leaks_out(apart, patients, ledger, findings)
    for own in copies.values():
        _leave_copies_out([scan for scan in own if not scan.left_out])
    for scan in () if findings.problems else scans:
        if not scan.left_out and ledger.get(scan.picture, scan.place) != scan.place:
            findings.add_problem(SPLITS, _word_move(scan, ledger, scan.place))


def _recall_places(
    patients: dict[int, Patient],
    copies: dict[str, list[Scan]],
    listings: dict[str, Listing],
    ledger: Ledger,
    findings: Findings,
) -> None:
    """Sets what the user and the ledger have fixed."""
    shared = {picture for picture, own in copies.items() if len({e.patient for e in own}) > 1}
    # nnU-Net calls its only folder imagesTr, which is no wish to go without a test split.
    splits = {scan.pair.split for patient in patients.values() for scan in patient.scans}
    folders_count = bool(splits - {"train", None})
    for patient in patients.values():
        patient.given = _read_wish(patient.scans, listings, folders_count, findings)
        listed = [e for e in patient.scans if e.picture in ledger and e.picture not in shared]
        examples = {ledger[scan.picture]: scan for scan in listed}
        if len(examples) > 1:
            where = " and ".join(f"{place} ({scan.name})" for place, scan in examples.items())
            findings.add_problem(SPLITS, f"one patient's scans have been in {where}. {WAYS_OUT}")
        patient.place = next(iter(examples), None)
        if len(examples) == 1 and not _fits(patient.place, patient.given):
            findings.add_problem(SPLITS, _word_move(listed[0], ledger, patient.given))
    # A picture that is filed under two patients needs only one of them to stay where it was.
    for picture in sorted(shared & ledger.keys()):
        owners, place = [patients[scan.patient] for scan in copies[picture]], ledger[picture]
        free = [each for each in owners if not each.place and _fits(place, each.given)]
        if free and not any(each.place == place for each in owners):
            free[0].place = place


def _read_wish(
    scans: list[Scan], listings: dict[str, Listing], folders_count: bool, findings: Findings
) -> SplitName | None:
    wishes: dict[SplitName, str] = {}
    for scan in scans:
        listing = listings.get(scan.pair.image)
        for wish in (scan.pair.split if folders_count else None, listing and listing.split):
            if wish and wish != "skip":
                wishes.setdefault(wish, scan.pair.image)
    splits = [s for s in wishes if s != "trainval" or not wishes.keys() & {"train", "val"}]
    if len(splits) > 1:
        where = " and ".join(f"{split} ({wishes[split]})" for split in splits)
        findings.add_problem(SPLITS, f"one patient is in {where}")
    return splits[0] if splits else None


def _fits(place: Place | None, given: SplitName | None) -> bool:
    if not (place and given):
        return True
    return place.fold == 0 if given == "val" else (place == TEST) == (given == "test")


def _join(first: int, second: int, patients: dict[int, Patient]) -> bool:
    """Makes one patient of two, and tells whether their splits allowed it."""
    if first == second:
        return True
    smaller, larger = sorted((first, second), key=lambda number: len(patients[number].scans))
    one, other = patients[larger], patients[smaller]
    given, place = one.given or other.given, one.place or other.place
    if other.given not in (None, given) or other.place not in (None, place):
        return False
    if not _fits(place, given):
        return False
    for scan in other.scans:
        scan.patient = larger
    one.scans, one.given, one.place = one.scans + other.scans, given, place
    del patients[smaller]
    return True


def _draw_places(patients: list[Patient]) -> None:
    """Deals the patients out, the largest first, each to the place that is furthest behind."""
    has_val = any(patient.given == "val" for patient in patients)
    allowed: dict[SplitName | None, list[Place]] = {
        "test": [TEST],
        "val": [FOLD_PLACES[0]],
        "train": [TRAIN_ONLY] if has_val else FOLD_PLACES,
        "trainval": FOLD_PLACES,
        None: list(SHARES),
    }
    people, scans = Counter[Place](), Counter[Place]()

    def list_options(patient: Patient) -> list[Place]:
        return [patient.place] if patient.place else allowed[patient.given]

    def rank(patient: Patient) -> tuple[int, int, str]:
        return len(list_options(patient)), -patient.size, min(e.id for e in patient.scans)

    def measure_load(place: Place) -> tuple[float, float]:
        return people[place] / SHARES.get(place, 1), scans[place] / SHARES.get(place, 1)

    for patient in sorted(patients, key=rank):
        place = min(list_options(patient), key=measure_load)
        people[place] += bool(patient.size)
        scans[place] += patient.size
        for scan in patient.scans:
            scan.place = place


def _leave_leaks_out(
    apart: list[tuple[Scan, Scan, float]],
    patients: dict[int, Patient],
    ledger: Ledger,
    findings: Findings,
) -> None:
    """Leaves out one of two copies in different splits, unless the user chose both splits."""

    def is_settled(scan: Scan) -> bool:
        return ledger.get(scan.picture) == scan.place

    def rank(scan: Scan) -> tuple[bool, int]:
        """An earlier scan stays. Then the test split keeps its scans, then fold 0, and so on."""
        fold = FOLDS if not scan.place or scan.place.fold is None else scan.place.fold
        return not is_settled(scan), -1 if scan.place == TEST else fold

    problems = {}
    for first, second, cosine in apart:
        kept, other = sorted((first, second), key=rank)
        if kept.place == other.place or kept.left_out or other.left_out:
            continue
        likeness = "the same picture as" if kept.picture == other.picture else f"{cosine:.0%} like"
        cause = f"is {likeness} {kept.name} ({kept.place})"
        line = f"{other.name} ({other.place}) {cause}"
        wishes = {patients[scan.patient].given for scan in (kept, other)}
        if is_settled(other):
            problems[kept, other] = f"{line}, and both have been used. {WAYS_OUT}"
        elif len(wishes - {None}) > 1:
            problems[kept, other] = line
        else:
            other.left_out = f"it {cause}, and its patient is in {other.place}"
    for line in problems.values():
        findings.add_problem(DUPLICATES, line)


def _leave_copies_out(copies: list[Scan]) -> None:
    """Keeps one of a picture's copies if their labels agree, and else none: either may be wrong."""
    for scan in copies:
        if rival := next((each for each in copies if each.id != scan.id), None):
            scan.left_out = f"it is the same picture as {rival.name}, which has another label"
        elif scan is not copies[0]:
            scan.left_out = f"it is a copy of {copies[0].name}"


def _word_move(scan: Scan, ledger: Ledger, to: object) -> str:
    return f"{scan.name} has been in {ledger[scan.picture]}, and cannot move to {to}. {WAYS_OUT}"

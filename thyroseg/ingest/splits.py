"""Each scan's split: the one that it had, or was given, or that its patient's hash draws."""

from collections import defaultdict
from typing import NamedTuple

from thyroseg.common import paths
from thyroseg.ingest.findings import DUPLICATES, LEFT_OUT, SPLITS, Findings
from thyroseg.ingest.ledger import TEST, TRAIN_ONLY, Place
from thyroseg.ingest.names import SplitName
from thyroseg.ingest.survey import Scan
from thyroseg.ingest.table import Listing
from thyroseg.scan_area.likeness import find_similar_pairs
from thyroseg.settings.fetch import FOLDS

ONE_TEST_SCAN_IN = 5
WAYS_OUT = (
    f"Mark one side skip in patients.csv, or delete {paths.SPLITS} to draw all splits again, "
    "which makes earlier runs' scores void"
)


class Assignment(NamedTuple):
    place: Place
    given: SplitName | None
    """What the user said, if anything."""


def assign(
    scans: list[Scan],
    patients: dict[str, str],
    listings: dict[str, Listing],
    ledger: dict[str, Place],
    findings: Findings,
) -> list[Assignment]:
    """`patients` has each file's."""
    by_patient: dict[str, list[Scan]] = defaultdict(list)
    owners: dict[str, set[str]] = defaultdict(set)
    for scan in scans:
        by_patient[patients[scan.pair.image]].append(scan)
        owners[scan.picture].add(patients[scan.pair.image])
    # nnU-Net calls its only folder imagesTr, which is no wish to go without a test split.
    folders_split = any(scan.pair.split not in ("train", None) for scan in scans)
    given = {
        patient: _given(own, listings, folders_split, findings)
        for patient, own in by_patient.items()
    }
    has_val, places = "val" in given.values(), {}
    free: set[str] = set()
    for patient, own in by_patient.items():
        listed = [scan for scan in own if scan.picture in ledger and len(owners[scan.picture]) == 1]
        held = _held(listed, ledger, given[patient], findings)
        places[patient] = held or _drawn(patient, given[patient], has_val)
        if not (held or given[patient]):
            free.add(patient)
    # A picture that is filed under two patients needs only one of them to stay where it was.
    for picture in sorted(owners.keys() & ledger.keys()):
        there = {patient for patient in owners[picture] if places[patient] == ledger[picture]}
        if patient := min(there or owners[picture] & free, default=""):
            places[patient] = ledger[picture]
            free.discard(patient)
    return [Assignment(places[p := patients[scan.pair.image]], given[p]) for scan in scans]


def without_leaks(
    scans: list[Scan], assigned: list[Assignment], ledger: dict[str, Place], findings: Findings
) -> list[int]:
    """The indices to keep. Of two copies in different splits, one is left out and none moved.

    Where the user chose both splits it is theirs to put right, and a problem.
    """

    def is_settled(index: int) -> bool:
        return ledger.get(scans[index].picture) == assigned[index].place

    left_out: set[int] = set()
    for *indices, cosine in find_similar_pairs([scan.signature for scan in scans]):
        # An earlier scan stays. Then the test split keeps its scans, then fold 0, and so on.
        kept, other = sorted(indices, key=lambda i: (not is_settled(i), _rank(assigned[i].place)))
        one, two = scans[kept], scans[other]
        here, there = assigned[kept], assigned[other]
        if here.place == there.place or kept in left_out or other in left_out:
            continue
        likeness = "the same picture as" if one.picture == two.picture else f"{cosine:.0%} like"
        line = f"{two.name} ({there.place}) is {likeness} {one.name} ({here.place})"
        if is_settled(other):
            findings.problems[DUPLICATES].append(f"{line}, and both have been used. {WAYS_OUT}")
        elif here.given and there.given and here.given != there.given:
            findings.problems[DUPLICATES].append(line)
        else:
            findings.notes[f"{LEFT_OUT}: {DUPLICATES.lower()}"].append(line)
            left_out.add(other)
    kept_indices = [index for index in range(len(scans)) if index not in left_out]
    for index in kept_indices if not findings.problems else ():
        if scans[index].picture in ledger and not is_settled(index):
            findings.problems[SPLITS].append(_moved(scans[index], ledger, assigned[index].place))
    return kept_indices


def _given(
    own: list[Scan], listings: dict[str, Listing], folders_split: bool, findings: Findings
) -> SplitName | None:
    wishes: dict[SplitName, str] = {}
    for scan in own:
        listed = listings.get(scan.pair.image, Listing(None, None)).split
        for wish in (scan.pair.split if folders_split else None, listed):
            if wish and wish != "skip":
                wishes.setdefault(wish, scan.pair.image)
    splits = [s for s in wishes if s != "trainval" or not wishes.keys() & {"train", "val"}]
    if len(splits) > 1:
        where = " and ".join(f"{split} ({wishes[split]})" for split in splits)
        findings.problems[SPLITS].append(f"one patient is in {where}")
    return splits[0] if splits else None


def _held(
    listed: list[Scan], ledger: dict[str, Place], given: SplitName | None, findings: Findings
) -> Place | None:
    """The place that a patient's scans have had."""
    examples = {ledger[scan.picture]: scan for scan in listed}
    if len(examples) > 1:
        where = " and ".join(f"{place} ({scan.name})" for place, scan in examples.items())
        findings.problems[SPLITS].append(f"one patient's scans have been in {where}. {WAYS_OUT}")
    for place, scan in examples.items():
        fits = place.fold == 0 if given == "val" else (place == TEST) == (given == "test")
        if given and not fits and len(examples) == 1:
            findings.problems[SPLITS].append(_moved(scan, ledger, given))
    return next(iter(examples), None)


def _moved(scan: Scan, ledger: dict[str, Place], to: object) -> str:
    return f"{scan.name} has been in {ledger[scan.picture]}, and cannot move to {to}. {WAYS_OUT}"


def _drawn(patient: str, given: SplitName | None, has_val: bool) -> Place:
    lot, fold = divmod(int(patient[:16], 16) % (ONE_TEST_SCAN_IN * FOLDS), FOLDS)
    if given == "test" or (given is None and lot == 0):
        return TEST
    if given == "train" and has_val:
        return TRAIN_ONLY
    return Place("trainval", 0 if given == "val" else fold)


def _rank(place: Place) -> int:
    return -1 if place == TEST else FOLDS if place.fold is None else place.fold

"""Each scan's split. It depends on that scan's patient alone, so new scans never move old ones."""

import hashlib
from collections import defaultdict
from typing import Literal, NamedTuple

from thyroseg.scans.likeness import similar_pairs
from thyroseg.sources.folder.findings import DUPLICATES, LEFT_OUT, SPLITS, Findings
from thyroseg.sources.folder.layout import SplitName
from thyroseg.sources.folder.survey import Scan
from thyroseg.sources.folder.table import Listing
from thyroseg.sources.settings import FOLDS

ONE_TEST_SCAN_IN = 5


class Place(NamedTuple):
    split: Literal["trainval", "test"]
    fold: int | None
    """The fold that validates on it. None in the test split, and for a scan that only trains."""
    given: SplitName | None
    """What the user said, if anything."""

    def __str__(self) -> str:
        if self.split == "test":
            return "test"
        return "train" if self.fold is None else f"fold {self.fold}"


def assign(scans: list[Scan], listings: dict[str, Listing], findings: Findings) -> list[Place]:
    # nnU-Net calls its only folder imagesTr, which is no wish to go without a test split.
    folders_split = any(scan.pair.split not in ("train", None) for scan in scans)
    groups = []
    wishes: dict[str, dict[SplitName, str]] = defaultdict(dict)
    for scan in scans:
        patient, listed = listings.get(scan.pair.image, Listing(None, None))
        # Without a patient, a cine loop's frames still stay together.
        groups.append(f"patient {patient}" if patient else scan.pair.image)
        for wish in (scan.pair.split if folders_split else None, listed):
            if wish and wish != "skip":
                wishes[groups[-1]].setdefault(wish, scan.pair.image)
    given = {group: _agreed(group, named, findings) for group, named in wishes.items()}
    has_val = "val" in given.values()
    return [
        _place(scan.first_frame if group == scan.pair.image else group, given.get(group), has_val)
        for scan, group in zip(scans, groups, strict=True)
    ]


def without_leaks(scans: list[Scan], places: list[Place], findings: Findings) -> list[int]:
    """The indices to keep. Of two copies in different splits, one is left out and none moved.

    Where the user chose both splits it is theirs to put right, and a problem.
    """
    left_out: set[int] = set()
    for *indices, cosine in similar_pairs([scan.signature for scan in scans]):
        # The test split keeps its scans, then fold 0's validation, and so on.
        kept, other = sorted(indices, key=lambda index: _rank(places[index]))
        one, two = scans[kept], scans[other]
        here, there = places[kept], places[other]
        if here[:2] == there[:2] or kept in left_out or other in left_out:
            continue
        likeness = "the same picture as" if one.picture == two.picture else f"{cosine:.0%} like"
        line = f"{two.name} ({there}) is {likeness} {one.name} ({here})"
        if here.given and there.given and here.given != there.given:
            findings.problems[DUPLICATES].append(line)
        else:
            findings.notes[f"{LEFT_OUT}: {DUPLICATES.lower()}"].append(line)
            left_out.add(other)
    return [index for index in range(len(scans)) if index not in left_out]


def _agreed(group: str, named: dict[SplitName, str], findings: Findings) -> SplitName:
    splits = [
        split for split in named if split != "trainval" or not named.keys() & {"train", "val"}
    ]
    if len(splits) > 1:
        where = " and ".join(f"{split} ({named[split]})" for split in splits)
        findings.problems[SPLITS].append(f"{group} is in {where}")
    return splits[0]


def _place(key: str, given: SplitName | None, has_val: bool) -> Place:
    draw = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    lot, fold = divmod(draw % (ONE_TEST_SCAN_IN * FOLDS), FOLDS)
    if given == "test" or (given is None and lot == 0):
        return Place("test", None, given)
    if given == "val":
        return Place("trainval", 0, given)
    return Place("trainval", None if given == "train" and has_val else fold, given)


def _rank(place: Place) -> int:
    return -1 if place.split == "test" else FOLDS if place.fold is None else place.fold

"""Adds up a manifest: each file, scan and annotation is used, or is listed with its cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from thyroseg.ingest.findings import LEFT_OUT, PROBLEM
from thyroseg.ingest.ledger import Place
from thyroseg.ingest.manifest import Manifest

# So many of the things that one cause has left out are named on the screen.
NAMED = 8


class FileAccount(NamedTuple):
    file: str
    left_out: str
    """The cause, or nothing for a file of which anything is used."""
    annotations_used: int
    annotations_left_out: Counter[str]
    """By their cause."""


def account_for_files(manifest: Manifest) -> Iterator[FileAccount]:
    """Yields the account of every file in the folder."""
    used: Counter[str] = Counter()
    causes, unused = dict(manifest.findings.unused_files), defaultdict[str, Counter[str]](Counter)
    for (file, cause), count in manifest.findings.unused_annotations.items():
        unused[file][cause] += count
        causes.setdefault(file, cause)
    for row in manifest.rows:
        if not row.left_out:
            used.update({row.pair.image: 0, row.label_file: row.annotations})
            continue
        for file in (row.pair.image, row.label_file):
            causes.setdefault(file, row.left_out)
        if row.annotations:
            unused[row.label_file][row.left_out] += row.annotations
    for pair in {row.pair for row in manifest.rows if row.left_out}:
        for label in pair.labels:
            causes.setdefault(label.path, causes[pair.image])
    for file in sorted(path for paths in manifest.files.values() for path in paths):
        cause = "" if file in used else causes.get(file, "")
        yield FileAccount(file, cause, used[file], unused.get(file, Counter()))


def print_account(manifest: Manifest) -> None:
    """Prints the counts, what was left out and the problems, and raises if there are any."""
    print(*count_everything(manifest), sep="\n", flush=True)
    note_what_is_left_out(manifest)
    manifest.findings.report()


def count_everything(manifest: Manifest) -> list[str]:
    """Gives a line of counts for the files, annotations, scans, labels, splits and patients."""
    files, annotations = Counter[bool](), Counter[bool]()
    for account in account_for_files(manifest):
        files[not account.left_out] += 1
        annotations[True] += account.annotations_used
        annotations[False] += account.annotations_left_out.total()
    scans = manifest.scans
    boxed, healthy = sum(bool(scan.boxes) for scan in scans), sum(not e.area for e in scans)
    patients = {(scan.patient, scan.place) for scan in scans}
    return [
        _add_up("files", files[True], files[False]),
        _add_up("annotations", annotations[True], annotations[False]),
        _add_up("scans", len(scans), len(manifest.rows) - len(scans)),
        f"labels: {len(scans) - boxed - healthy} outlined, {boxed} model-labelled from boxes, "
        f"{healthy} without a nodule",
        _share_out("usable scans", [scan.place for scan in scans]),
        _share_out("patients", [place for _, place in patients]),
    ]


def note_what_is_left_out(manifest: Manifest) -> None:
    """Makes a note of each cause that is not a problem, with the first names that it has."""
    named, annotations = defaultdict[str, list[str]](list), Counter[str]()
    left_out = [row for row in manifest.rows if row.left_out]
    for row in left_out:
        named[row.left_out].append(row.name)
    pairs = {row.pair for row in left_out}
    of_rows = {path for pair in pairs for path in (pair.image, *(e.path for e in pair.labels))}
    for account in account_for_files(manifest):
        annotations.update(account.annotations_left_out)
        if account.left_out and account.file not in of_rows:
            named[account.left_out].append(account.file)
    subjects = [(cause, _list_some(names)) for cause, names in named.items()]
    subjects += [
        (cause, f"annotations ({count})")
        for cause, count in annotations.items()
        if cause not in named
    ]
    if lines := [f"{what}: {cause}" for cause, what in subjects if not cause.startswith(PROBLEM)]:
        manifest.findings.notes[LEFT_OUT] = lines


def _share_out(what: str, places: list[Place | None]) -> str:
    counts = sorted(Counter(map(str, places)).items())
    return f"{what}: {len(places)} ({', '.join(f'{e}: {count}' for e, count in counts) or 'none'})"


def _add_up(what: str, used: int, left_out: int) -> str:
    return f"{what}: {used + left_out} = {used} used + {left_out} left out"


def _list_some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more

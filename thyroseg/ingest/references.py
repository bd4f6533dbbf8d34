"""Pairs scans with label files that name them inside: COCO, CVAT's XML and DICOM SEG."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from thyroseg.common.threads import in_threads
from thyroseg.ingest.findings import PROBLEM, UNPAIRED, UNREADABLE, Findings
from thyroseg.ingest.formats.coco import read_coco
from thyroseg.ingest.formats.cvat import read_cvat
from thyroseg.ingest.formats.listed import Picture
from thyroseg.ingest.formats.region import damage_as_one_error, fold
from thyroseg.ingest.inventory import PICTURE, Inventory, Kind
from thyroseg.ingest.names import FRAME_SUFFIX, SPLIT_WORDS, Entry, SplitName, count_shared
from thyroseg.ingest.pairs import LabelFile, leave_labels_out
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.listing import drop_extension

READERS = {Kind.COCO: read_coco, Kind.CVAT: read_cvat}
REFERRING = (*READERS, Kind.DICOM_SEG)


def pair_by_reference(
    root: Path, files: Inventory, scans: list[Entry], findings: Findings
) -> dict[str, list[LabelFile]]:
    """Gives the labels that these files hold for each scan, by the scan's path."""
    masks: dict[str, list[LabelFile]] = defaultdict(list)
    by_stem: dict[str, list[Entry]] = defaultdict(list)
    for scan in scans:
        by_stem[_split_path(scan.path)[-1]].append(scan)
    by_instance = _index_by_instance(root, scans) if files[Kind.DICOM_SEG] else {}
    for kind in REFERRING:
        for path in files[kind]:
            try:
                with damage_as_one_error():
                    if kind in READERS:
                        found = list(_pair_listed(root, path, kind, by_stem, findings))
                    else:
                        found = list(_pair_segmented(root, path, by_instance, findings))
            except UnreadableScan as cause:
                findings.add_problem(UNREADABLE, f"{path}: {cause}", path)
                continue
            if not found:
                findings.unused_files.setdefault(path, "it labels no scan in the folder")
            for image, mask in found:
                masks[image].append(mask)
    return masks


def find_listed_split(masks: tuple[LabelFile, ...]) -> SplitName | None:
    """Gives the split that a COCO file's name or a CVAT subset gives the scan."""
    subsets = (mask.entry[1].subset for mask in masks if mask.entry)
    return SPLIT_WORDS.get(fold(next(subsets, "")))


def _pair_listed(
    root: Path, path: str, kind: Kind, by_stem: dict[str, list[Entry]], findings: Findings
) -> Iterator[tuple[str, LabelFile]]:
    listed, absent = READERS[kind](root / path), []
    for cause, count in (
        ("it is a tag of a whole picture", listed.tags),
        ("its picture is not listed in its file", listed.count_orphans()),
    ):
        if count:
            findings.unused_annotations[path, cause] += count
    videos = cache(lambda: _find_videos_near(path, by_stem))
    for picture in listed.pictures:
        tries = (
            (_match_name(name, picture, path, by_stem) if name else videos(), frame)
            for name, frame in _list_names(picture)
        )
        scans, frame = next((each for each in tries if each[0]), ([], None))
        label = LabelFile(frame, path, (listed, picture))
        if len(scans) > 1:
            name = picture.name if not frame else (picture.clip or ("",))[0] or "one video"
            line = f"{path} lists {name}, which could be {scans[0].path} or {scans[1].path}"
            if line not in findings.problems[UNPAIRED][-1:]:
                findings.add_problem(UNPAIRED, line)
        if scans:
            yield scans[0].path, label
        else:
            absent.append((picture.clip and picture.clip[0]) or picture.name)
            leave_labels_out([label], f"{PROBLEM}its scan is not in the folder", findings)
    if absent:
        more = f" and {len(set(absent)) - 1} more" if len(set(absent)) > 1 else ""
        findings.add_problem(UNPAIRED, f"{path} lists scans that are not here: {absent[0]}{more}")


def _find_videos_near(listing: str, by_stem: dict[str, list[Entry]]) -> list[Entry]:
    """Gives the scans that a CVAT job, which names no video, may be of: those closest to it."""
    scans = [e for own in by_stem.values() for e in own if not PICTURE.fullmatch(fold(e.path))]
    depths = [count_shared(_split_path(e.path), _split_path(listing)) for e in scans]
    deepest = max(depths, default=0)
    return [scan for scan, depth in zip(scans, depths, strict=True) if depth == deepest]


def _list_names(picture: Picture) -> Iterator[tuple[str, int | None]]:
    """Yields each file that a picture may stand for, with the frame in that file."""
    yield picture.name, None
    if picture.clip:
        yield picture.clip
    if numbered := FRAME_SUFFIX.search(stem := _split_path(picture.name)[-1]):
        yield stem[: numbered.start()], int(numbered[1])


def _match_name(
    name: str, picture: Picture, listing: str, by_stem: dict[str, list[Entry]]
) -> list[Entry]:
    """Finds the scans that best fit a name from some folder of another machine."""
    parts, split = _split_path(name), SPLIT_WORDS.get(fold(picture.subset))

    def closeness(scan: Entry) -> tuple[int, bool, bool, int]:
        own = _split_path(scan.path)
        return (
            count_shared(own[::-1], parts[::-1]),
            fold(scan.path).endswith(fold(PurePosixPath(name).suffix)),
            split is not None and scan.folder.split == split,
            count_shared(own, _split_path(listing)),
        )

    ranks = {scan: closeness(scan) for scan in by_stem.get(parts[-1], ())}
    best = max(ranks.values(), default=None)
    return [scan for scan, rank in ranks.items() if rank == best]


def _split_path(path: str) -> list[str]:
    return drop_extension(posixpath.normpath(fold(path).replace("\\", "/"))).split("/")


def _index_by_instance(root: Path, scans: list[Entry]) -> dict[str, list[str]]:
    from thyroseg.ingest.formats.dicom_seg import read_instance_uid

    def instance(scan: Entry) -> str:
        with suppress(Exception):  # Not DICOM, or damaged, which reading it will say.
            return read_instance_uid(root / scan.path) if (root / scan.path).is_file() else ""
        return ""

    found = defaultdict(list)
    for scan, own in zip(scans, in_threads(instance, scans), strict=True):
        found[own].append(scan.path)
    return found


def _pair_segmented(
    root: Path, path: str, by_instance: dict[str, list[str]], findings: Findings
) -> Iterator[tuple[str, LabelFile]]:
    from thyroseg.ingest.formats.dicom_seg import list_labelled_instances

    instances = list_labelled_instances(root / path)
    if not instances <= by_instance.keys():
        findings.add_problem(UNPAIRED, f"{path} refers to a picture that no file here holds", path)
    for instance in sorted(instances & by_instance.keys()):
        first, *others = by_instance[instance]
        if others:
            findings.add_problem(UNPAIRED, f"{first} and {others[0]} share a SOPInstanceUID")
        yield first, LabelFile(None, path, is_dicom_seg=True)

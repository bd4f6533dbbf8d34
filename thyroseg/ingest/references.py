"""Pairs scans with label files that name them inside: COCO, CVAT's XML and DICOM SEG."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from thyroseg.common.threads import in_threads
from thyroseg.ingest.findings import UNPAIRED, UNREADABLE, Findings
from thyroseg.ingest.formats.coco import read_coco
from thyroseg.ingest.formats.cvat import read_cvat
from thyroseg.ingest.formats.listed import Picture
from thyroseg.ingest.formats.region import damage_as_one_error
from thyroseg.ingest.inventory import Kind
from thyroseg.ingest.names import FRAME_SUFFIX, SPLIT_WORDS, Entry, SplitName, folded
from thyroseg.ingest.pair import MaskFile
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.listing import drop_extension

READERS = {Kind.COCO: read_coco, Kind.CVAT: read_cvat}


def masks_by_reference(
    root: Path, files: dict[Kind, list[str]], scans: list[Entry], findings: Findings
) -> dict[str, list[MaskFile]]:
    """By each scan's path."""
    masks: dict[str, list[MaskFile]] = defaultdict(list)
    by_stem: dict[str, list[Entry]] = defaultdict(list)
    for scan in scans:
        by_stem[_parts(scan.path)[-1]].append(scan)
    by_instance = _by_instance(root, scans) if files[Kind.DICOM_SEG] else {}
    for kind in (*READERS, Kind.DICOM_SEG):
        for path in files[kind]:
            try:
                with damage_as_one_error():
                    if kind in READERS:
                        found = list(_listed_in(root, path, kind, by_stem, findings))
                    else:
                        found = list(_segmented_in(root, path, by_instance, findings))
            except UnreadableScan as cause:
                findings.problems[UNREADABLE].append(f"{path}: {cause}")
                continue
            for image, mask in found:
                masks[image].append(mask)
    return masks


def split_listed_for(masks: tuple[MaskFile, ...]) -> SplitName | None:
    subsets = (mask.entry[1].subset for mask in masks if mask.entry)
    return SPLIT_WORDS.get(folded(next(subsets, "")))


def _listed_in(
    root: Path, path: str, kind: Kind, by_stem: dict[str, list[Entry]], findings: Findings
) -> Iterator[tuple[str, MaskFile]]:
    listed, absent = READERS[kind](root / path), []
    for picture in listed.pictures:
        tries = ((_best_named(name, picture, path, by_stem), at) for name, at in _names_of(picture))
        scans, frame = next((each for each in tries if each[0]), ([], None))
        if not scans:
            absent.append(picture.name)
            continue
        if len(scans) > 1:
            cause = f"could be {scans[0].path} or {scans[1].path}"
            findings.problems[UNPAIRED].append(f"{path} lists {picture.name}, which {cause}")
        yield scans[0].path, MaskFile(frame, path, (listed, picture))
    if absent:
        more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        findings.problems[UNPAIRED].append(
            f"{path} lists scans that are not here: {absent[0]}{more}"
        )


def _names_of(picture: Picture) -> Iterator[tuple[str, int | None]]:
    """Each file that it may stand for, with the frame in that file."""
    yield picture.name, None
    if picture.clip:
        yield picture.clip
    if numbered := FRAME_SUFFIX.search(stem := _parts(picture.name)[-1]):
        yield stem[: numbered.start()], int(numbered[1])


def _best_named(
    name: str, picture: Picture, listing: str, by_stem: dict[str, list[Entry]]
) -> list[Entry]:
    """A list names a scan from some folder of the machine that it was made on."""
    parts, split = _parts(name), SPLIT_WORDS.get(folded(picture.subset))

    def closeness(scan: Entry) -> tuple[int, bool, bool, int]:
        own = _parts(scan.path)
        return (
            len(posixpath.commonprefix([own[::-1], parts[::-1]])),
            folded(scan.path).endswith(folded(PurePosixPath(name).suffix)),
            split is not None and scan.split == split,
            len(posixpath.commonprefix([own, _parts(listing)])),
        )

    ranks = {scan: closeness(scan) for scan in by_stem.get(parts[-1], ())}
    best = max(ranks.values(), default=None)
    return [scan for scan, rank in ranks.items() if rank == best]


def _parts(path: str) -> list[str]:
    return drop_extension(PurePosixPath(folded(path).replace("\\", "/"))).split("/")


def _by_instance(root: Path, scans: list[Entry]) -> dict[str, list[str]]:
    from thyroseg.ingest.formats.dicom_seg import instance_of

    def instance(scan: Entry) -> str:
        with suppress(Exception):  # Not DICOM, or damaged, which reading it will say.
            return instance_of(root / scan.path) if (root / scan.path).is_file() else ""
        return ""

    found = defaultdict(list)
    for scan, own in zip(scans, in_threads(instance, scans), strict=True):
        found[own].append(scan.path)
    return found


def _segmented_in(
    root: Path, path: str, by_instance: dict[str, list[str]], findings: Findings
) -> Iterator[tuple[str, MaskFile]]:
    from thyroseg.ingest.formats.dicom_seg import instances_labelled_by

    instances = instances_labelled_by(root / path)
    if not instances <= by_instance.keys():
        findings.problems[UNPAIRED].append(f"{path} refers to a picture that no file here holds")
    for instance in sorted(instances & by_instance.keys()):
        first, *others = by_instance[instance]
        if others:
            findings.problems[UNPAIRED].append(f"{first} and {others[0]} share a SOPInstanceUID")
        yield first, MaskFile(None, path, is_dicom_seg=True)

"""Pairs each scan with its masks, and reads its split, from the names of files and folders."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from thyroseg.ingest.by_names import overlap, pair_by_names
from thyroseg.ingest.findings import LEFT_OUT, UNPAIRED, Findings
from thyroseg.ingest.formats.legend import Legend
from thyroseg.ingest.inventory import Kind, files_by_kind
from thyroseg.ingest.leftovers import is_stray, require_some_masks, unlabelled_scans
from thyroseg.ingest.names import (
    SPLIT_WORDS,
    Entry,
    SplitName,
    entry_of,
    folded,
    says_it_is_a_label,
)
from thyroseg.ingest.pair import MaskFile, Pair
from thyroseg.ingest.references import masks_by_reference, split_listed_for
from thyroseg.scans.listing import drop_extension

VOXELS = (".nii", ".nii.gz", ".nrrd")
VOC_SPLIT_LIST = re.compile(r"(.*/)?imagesets/segmentation/(\w+)\.txt")


def find_pairs(root: Path, findings: Findings) -> list[Pair]:
    """A scan that has no mask is among them, as the table may yet mark it skip."""
    files = files_by_kind(root)
    entries = _entries(root, [*files[Kind.BY_NAME], *files[Kind.LABELME]])
    images, masks = ([e for e in entries if e.is_mask == wanted] for wanted in (False, True))
    if not (masks or files[Kind.COCO] or files[Kind.CVAT] or files[Kind.DICOM_SEG]):
        require_some_masks(root, images, files[Kind.DOCUMENT])
    found, left, lone_masks = _found_masks(root, files, images, masks, findings)
    paired = [image for image in images if image.path in found]
    has_test_masks = any(mask.split == "test" for mask in masks)
    unlabelled = unlabelled_scans(root, paired, left, lone_masks, has_test_masks, findings)
    legend, splits = Legend(), _voc_splits(root, files[Kind.DOCUMENT])
    for path in files[Kind.DOCUMENT]:
        with suppress(OSError, ValueError, TypeError, AttributeError):  # Another file of its name.
            legend.read(root / path)
    pairs = []
    for image in (*paired, *unlabelled):
        own = tuple(found.get(image.path, ()))
        if overlap(own):
            names = " and ".join(mask.path for mask in own[:2])
            findings.problems[UNPAIRED].append(f"{image.path} has labels in {names}; keep one")
            continue
        split = image.split or split_listed_for(own) or splits.get(image.stem)
        pairs.append(Pair(image.path, own, split, image.place, image.stem, legend))
    return sorted(pairs, key=lambda pair: pair.image)


def _found_masks(
    root: Path,
    files: dict[Kind, list[str]],
    images: list[Entry],
    masks: list[Entry],
    findings: Findings,
) -> tuple[dict[str, list[MaskFile]], list[Entry], list[Entry]]:
    """Each scan's masks by its path, and the scans and masks that are left.

    A mask goes before other labels of its scan, since teams keep the files that they converted.
    """
    labelme = set(files[Kind.LABELME])
    plain, shapes = ([m for m in masks if (m.path in labelme) == each] for each in (False, True))
    found, left, plain = pair_by_names(images, plain, findings)
    others: dict[str, list[MaskFile]] = {}
    if left:
        others, _, shapes = pair_by_names(images, shapes, findings)
        for image, own in masks_by_reference(root, files, images, findings).items():
            others[image] = [*others.get(image, ()), *own]
    if both := len(found.keys() & others.keys()):
        findings.notes[LEFT_OUT].append(f"the other labels of scans that have a mask: {both}")
    lone_masks = [*plain, *(shapes if left else ())]
    return others | found, [image for image in left if image.path not in others], lone_masks


def _entries(root: Path, paths: list[str]) -> list[Entry]:
    # A folder that holds everything says nothing of what is a mask, whatever it is called.
    folders = [posixpath.dirname(path) for path in paths if "/" in path]
    if not folders or not all(is_stray(root / path) for path in paths if "/" not in path):
        folders.append("")
    shared = len(PurePosixPath(posixpath.commonpath(folders)).parts)
    entries = [entry_of(path, shared) for path in paths]
    # Where folders tell masks from scans, a scan may be called seg_1.
    if any(entry.folder_holds == "masks" for entry in entries):
        entries = [
            e._replace(is_mask=says_it_is_a_label(e.path)) if e.folder_holds == "scans" else e
            for e in entries
        ]
    # Beside a picture of its name, a NIfTI or NRRD file is that picture's labels.
    pictures = {_whole_stem(e) for e in entries if not (e.is_mask or _holds_voxels(e))}
    return [
        e._replace(is_mask=True) if _holds_voxels(e) and _whole_stem(e) in pictures else e
        for e in entries
    ]


def _holds_voxels(entry: Entry) -> bool:
    return folded(entry.path).endswith(VOXELS)


def _whole_stem(entry: Entry) -> str:
    return drop_extension(PurePosixPath(folded(entry.path)))


def _voc_splits(root: Path, documents: list[str]) -> dict[str, SplitName]:
    """By stem. A scan in trainval.txt may be in train.txt or val.txt too, which say more."""
    lists = {
        path: split
        for path in documents
        if (named := VOC_SPLIT_LIST.fullmatch(folded(path)))
        and (split := SPLIT_WORDS.get(named[2]))
    }
    return {
        posixpath.basename(folded(line.strip())): lists[path]
        for path in sorted(lists, key=lambda path: lists[path] != "trainval")
        for line in (root / path).read_text("utf-8-sig", "replace").splitlines()
    }

"""Pairs each scan in a folder with its labels, and reads the split that its names give it."""

import posixpath
import re
from pathlib import Path, PurePosixPath

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import PROBLEM, UNPAIRED, Findings
from thyroseg.ingest.formats.legends import Legends
from thyroseg.ingest.formats.region import fold
from thyroseg.ingest.inventory import Inventory, Kind
from thyroseg.ingest.leftovers import explain_leftovers, is_stray, refuse_for_lack_of_labels
from thyroseg.ingest.names import (
    SPLIT_WORDS,
    Entry,
    SplitName,
    is_a_label_by_suffix,
    read_entry,
    read_folders,
)
from thyroseg.ingest.pairs import Pair, Pairing, do_overlap, leave_labels_out, pair_by_names
from thyroseg.ingest.references import REFERRING, find_listed_split, pair_by_reference
from thyroseg.scans.listing import drop_extension

VOXELS = (".nii", ".nii.gz", ".nrrd")
VOC_SPLIT_LIST = re.compile(r"(.*/)?imagesets/(?:main|segmentation)/(\w+)\.txt")
# A scan takes the first of these that it has, since teams keep the files that they converted.
# The formats that refer to their scans rank with LabelMe.
PRECEDENCE = (Kind.BY_NAME, Kind.LABELME, Kind.YOLO, Kind.VOC)
OUTRANKED = "its scan has labels in a format that goes first"
NNUNET_TEST_SCAN = "it is an nnU-Net test scan without a label"


def find_pairs(root: Path, files: Inventory, findings: Findings) -> list[Pair]:
    """Gives a pair for each scan file, labelled or not, and accounts for the other files."""
    if not files[Kind.BY_NAME]:
        raise UserError(
            f"{root} holds no scans; a run that you queue yourself needs an absolute data.path"
        )
    entries = read_entries(root, [path for kind in PRECEDENCE for path in files[kind]])
    images, masks = ([e for e in entries if e.is_mask == wanted] for wanted in (False, True))
    if not (masks or any(files[kind] for kind in REFERRING)):
        refuse_for_lack_of_labels(root, images, files[Kind.DOCUMENT])
    found, left, lone_masks = _pair_by_precedence(root, files, images, masks, findings)
    paired = [image for image in images if image.path in found]
    unlabelled = explain_leftovers(root, paired, left, lone_masks, findings)

    documents, legends = files[Kind.DOCUMENT], Legends(root, files[Kind.DOCUMENT])
    split_lists = _find_voc_split_lists(documents)
    for path in sorted({*documents} - {*legends.files, *split_lists}):
        findings.unused_files[path] = "it is neither a scan nor a label"
    findings.unused_files |= dict.fromkeys(files[Kind.PREVIEW], "it is a preview of a mask")

    splits, pairs = _read_voc_splits(root, split_lists), []
    has_test_masks = any(mask.folder.split == "test" for mask in masks)
    # The scans that seem to have no label may be those of a list that was refused.
    causes = (findings.unused_files.get(path, "") for kind in REFERRING for path in files[kind])
    refusal = next((cause for cause in causes if cause.startswith(PROBLEM)), "")
    for image in (*paired, *unlabelled):
        own = tuple(found.get(image.path, ()))
        split = image.folder.split or find_listed_split(own) or splits.get(image.stem)
        legend = legends.find(own[0].path if own else image.path)
        pairs.append(pair := Pair(image.path, own, split, image.folder.place, image.stem, legend))
        if do_overlap(own):
            line = f"{image.path} has labels in {own[0].path} and {own[1].path}; keep one"
            findings.add_problem(UNPAIRED, line)
            pair.left_out = PROBLEM + line
        elif not (own or has_test_masks) and "imagests/" in fold(image.path):
            pair.left_out = NNUNET_TEST_SCAN
        elif not own:
            pair.left_out = refusal
    return sorted(pairs, key=lambda pair: pair.image)


def _pair_by_precedence(
    root: Path, files: Inventory, images: list[Entry], masks: list[Entry], findings: Findings
) -> Pairing:
    best = Pairing({}, images, [])
    for kind in PRECEDENCE:
        paths = set(files[kind])
        own = [mask for mask in masks if mask.path in paths]
        referring = [p for each in REFERRING for p in files[each]] if kind is Kind.LABELME else []
        if not best.images:
            unread = (*(mask.path for mask in own), *referring)
            findings.unused_files |= dict.fromkeys(unread, OUTRANKED)
            continue
        found, _, lone = pair_by_names(images, own, findings)
        if referring:
            for image, labels in pair_by_reference(root, files, images, findings).items():
                found[image] = [*found.get(image, ()), *labels]
        for image in found.keys() & best.found.keys():
            leave_labels_out(found.pop(image), OUTRANKED, findings)
        left = [e for e in best.images if e.path not in found]
        left = [e for e in left if e.path not in findings.unused_files]
        best = Pairing(best.found | found, left, [*best.masks, *lone])
    return best


def read_entries(root: Path, paths: list[str]) -> list[Entry]:
    """Reads each file's role, split and place from its name and its folders."""
    # A folder that holds everything says nothing of what is a mask, whatever it is called.
    parents = [posixpath.dirname(path) for path in paths if "/" in path]
    if not parents or not all(is_stray(root / path) for path in paths if "/" not in path):
        parents.append("")
    folders = read_folders(paths, len(PurePosixPath(posixpath.commonpath(parents)).parts))
    entries = [read_entry(path, folders[posixpath.dirname(path)]) for path in paths]
    # Where folders tell masks from scans, a scan may be called seg_1.
    if any(entry.folder.role == "masks" for entry in entries):
        entries = [
            e._replace(is_mask=is_a_label_by_suffix(e.path)) if e.folder.role == "scans" else e
            for e in entries
        ]
    # Beside a picture of its name, a NIfTI or NRRD file is that picture's labels.
    if not any(map(_holds_voxels, entries)):
        return entries
    pictures = {_keep_whole_stem(e) for e in entries if not (e.is_mask or _holds_voxels(e))}
    return [
        e._replace(is_mask=True) if _holds_voxels(e) and _keep_whole_stem(e) in pictures else e
        for e in entries
    ]


def _holds_voxels(entry: Entry) -> bool:
    return entry.path.lower().endswith(VOXELS)


def _keep_whole_stem(entry: Entry) -> str:
    return drop_extension(fold(entry.path))


def _find_voc_split_lists(documents: list[str]) -> dict[str, SplitName]:
    return {
        path: split
        for path in documents
        if (named := VOC_SPLIT_LIST.fullmatch(fold(path))) and (split := SPLIT_WORDS.get(named[2]))
    }


def _read_voc_splits(root: Path, lists: dict[str, SplitName]) -> dict[str, SplitName]:
    """Gives each stem's split. train.txt and val.txt say more than trainval.txt, so they win."""
    return {
        posixpath.basename(fold(line.strip())): lists[path]
        for path in sorted(lists, key=lambda path: lists[path] != "trainval")
        for line in (root / path).read_text("utf-8-sig", "replace").splitlines()
    }

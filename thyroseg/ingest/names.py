"""What the names of a file and its folders say: scan or mask, its split, and its stem."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile
from operator import eq
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.ingest.formats.region import fold
from thyroseg.scans.listing import drop_extension

SplitName = Literal["train", "trainval", "val", "test"]
Role = Literal["scans", "masks"]
SPLIT_WORDS: dict[str, SplitName] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "trainval": "trainval",
}
# As in test_set, and Darknet's obj_train_data.
FILLERS = ("set", "data", "obj")
IMAGE = r"(?:jpeg|png)?images?|imgs?|scans?|inputs?|pictures?|dicoms?"
MASK = (
    r"masks?|labels?|annotations?|gts?|ground[ _-]?truths?|targets?"
    r"|segs?|segmentations?|segmentationclass"
)
# It is a person's name too, so it means "annotations" only beside a folder of scans.
ANN = "ann"
ROLE_WORD = re.compile(rf"(?<![^\W_])(?:(?P<mask>{MASK}|{ANN})|{IMAGE})(?![^\W\d_])")
MASK_AFFIX = re.compile(rf"(?:^|[ _.-]|(?<=\d))(?:{MASK})$|^(?:{MASK})(?:[ _.-]|(?=\d))")
IMAGE_AFFIX = re.compile(rf"(?:^|[ _.-]|(?<=\d))(?:{IMAGE})$|^(?:{IMAGE})(?:[ _.-]|(?=\d))")
NNUNET_FOLDER = re.compile(r"(images|labels)(tr|ts)")
NNUNET_SPLITS = {"tr": "train", "ts": "test"}
FRAME_SUFFIX = re.compile(r"_frame(\d{4,})$")
# Such a file is a label even among the scans. Other files of these endings never get this far.
SHAPES_SUFFIX = re.compile(r"\.(json|xml|txt)$")


class Folder(NamedTuple):
    """What a path of folders says of the files in it."""

    role: Role | None = None
    split: SplitName | None = None
    place: tuple[str, ...] = ()
    """Its other names, from the top. One of them may be a patient's."""


class Entry(NamedTuple):
    path: str
    is_mask: bool
    folder: Folder
    stem: str


def read_folders(paths: Collection[str], shared: int) -> dict[str, Folder]:
    """Reads the names above each file. The first `shared` of them give no role."""
    with_files = {posixpath.dirname(path) for path in paths}
    children: dict[str, set[str]] = defaultdict(set)
    for folder in with_files:
        while folder:
            folder, name = posixpath.split(folder)
            children[folder].add(name)
    folders = {"": Folder()}
    for parent in sorted(children):
        beside = {_find_role(name) for name in children[parent]}
        for name in children[parent]:
            is_shared = len(PurePosixPath(parent).parts) < shared
            counts = is_shared or _has_a_role(name, beside, parent in with_files)
            role = _find_role(name) if counts and not is_shared else None
            above, (split, words) = folders[parent], _read_rest(name, without_roles=counts)
            folders[posixpath.join(parent, name)] = Folder(
                "masks" if above.role == "masks" else role or above.role,
                split or above.split,
                (*above.place, words) if words else above.place,
            )
    return folders


def read_entry(path: str, folder: Folder) -> Entry:
    """Reads a file's own name."""
    parent, name = posixpath.split(fold(path))
    stem = drop_extension(SHAPES_SUFFIX.sub("", name))
    if re.search(r"(^|/)images(tr|ts)(/|$)", parent):
        stem = stem.removesuffix("_0000")
    bare = MASK_AFFIX.sub("", stem)
    is_mask = folder.role == "masks" or bare != stem or is_a_label_by_suffix(name)
    stem = drop_extension(bare) if is_mask else bare
    return Entry(path, is_mask, folder, stem)


def is_a_label_by_suffix(path: str) -> bool:
    """Tells whether its ending makes it a label wherever it lies."""
    return bool(SHAPES_SUFFIX.search(fold(path))) or fold(path).endswith(".seg.nrrd")


def count_shared(one: Sequence[str], other: Sequence[str]) -> int:
    """Counts the names with which both paths start."""
    return sum(takewhile(bool, map(eq, one, other, strict=False)))


def _has_a_role(name: str, beside: set[Role | None], is_beside_files: bool) -> bool:
    """Tells whether a word such as "mask" in a folder's name is meant as one.

    It is where the name says nothing else. In a longer name, it takes the other role beside it.
    """
    if {"scans", "masks"} <= beside:
        return True
    if ANN in re.findall(r"[^\W_]+", fold(name)):
        return False
    _, rest = _read_rest(name, without_roles=True)
    return not rest.strip("0123456789") or (is_beside_files and _find_role(name) == "masks")


def _find_role(name: str) -> Role | None:
    words = list(ROLE_WORD.finditer(_spell_out(name)))
    return ("masks" if any(word["mask"] for word in words) else "scans") if words else None


def _read_rest(name: str, without_roles: bool) -> tuple[SplitName | None, str]:
    """Gives a name's split or else its words. "Val d'Hebron" says more than a split's name."""
    text = _spell_out(name)
    words = re.findall(r"[^\W_]+", ROLE_WORD.sub(" ", text) if without_roles else text)
    split = SPLIT_WORDS.get("".join(word for word in words if word not in FILLERS))
    return split, "" if split else " ".join(words)


def _spell_out(name: str) -> str:
    nnunet = NNUNET_FOLDER.fullmatch(fold(name))
    return f"{nnunet[1]} {NNUNET_SPLITS[nnunet[2]]}" if nnunet else fold(name)

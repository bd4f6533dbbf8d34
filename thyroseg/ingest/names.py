"""What the names of a file and its folders say: scan or mask, its split, and its stem."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.scans.listing import drop_extension

SplitName = Literal["train", "trainval", "val", "test"]
SPLIT_WORDS: dict[str, SplitName] = {
    **dict.fromkeys(("train", "training", "tr"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "ts"), "test"),
    "trainval": "trainval",
}
IMAGE = r"(?:jpeg|png)?images?|imgs?|scans?|inputs?|pictures?|dicoms?"
MASK = (
    r"masks?|labels?|annotations?|ann|gts?|ground[ _-]?truths?|targets?"
    r"|segs?|segmentations?|segmentationclass"
)
ROLE_WORD = re.compile(rf"(?<![^\W_])(?:(?P<mask>{MASK})|{IMAGE})(?![^\W\d_])")
MASK_AFFIX = re.compile(rf"(?:^|[ _.-]|(?<=\d))(?:{MASK})$|^(?:{MASK})(?:[ _.-]|(?=\d))")
IMAGE_AFFIX = re.compile(rf"(?:^|[ _.-]|(?<=\d))(?:{IMAGE})$|^(?:{IMAGE})(?:[ _.-]|(?=\d))")
NNUNET_FOLDER = re.compile(r"(images|labels)(tr|ts)")
FRAME_SUFFIX = re.compile(r"_frame(\d{4,})$")


class Entry(NamedTuple):
    path: str
    is_mask: bool
    folder_holds: Literal["scans", "masks"] | None
    split: SplitName | None
    place: str
    """Its folders, without the words that tell scans from masks."""
    stem: str


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def entry_of(path: str, shared_folders: int) -> Entry:
    *folders, name = folded(path).split("/")
    stem, split, place = drop_extension(PurePosixPath(name.removesuffix(".json"))), None, []
    holds: Literal["scans", "masks"] | None = None
    for depth, folder in enumerate(folders):
        if nnunet := NNUNET_FOLDER.fullmatch(folder):
            folder = " ".join(nnunet.groups())
            stem = stem.removesuffix("_0000") if nnunet[1] == "images" else stem
        for word in ROLE_WORD.finditer(folder) if depth >= shared_folders else ():
            holds = "masks" if word["mask"] or holds == "masks" else "scans"
        words = re.findall(r"[^\W_]+", ROLE_WORD.sub(" ", folder))
        # Only a folder that says nothing else names a split: "Val d'Hebron" does not.
        named = SPLIT_WORDS.get("".join(word for word in words if word not in ("set", "data")))
        split = named or split
        place += [] if named or not words else [" ".join(words)]
    bare = MASK_AFFIX.sub("", stem)
    is_mask = holds == "masks" or bare != stem or says_it_is_a_label(name)
    stem = drop_extension(PurePosixPath(bare)) if is_mask and bare.strip(".") else bare
    return Entry(path, is_mask, holds, split, "/".join(place), stem)


def says_it_is_a_label(path: str) -> bool:
    """Such a file is one even among the scans. Other JSON files never get this far."""
    return folded(path).endswith((".json", ".seg.nrrd"))

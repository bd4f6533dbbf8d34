"""Pairs each scan with its masks, and reads its split, from the names of files and folders."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.common.errors import UserError
from thyroseg.data.folder.findings import LEFT_OUT, UNPAIRED, Findings
from thyroseg.scans.frame import NotAScan, UnreadableScan
from thyroseg.scans.listing import EXTENSIONS, files_under, without_extension
from thyroseg.scans.reading import read_frames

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
DOCUMENTS = re.compile(
    r".*\.(csv|tsv|txt|md|json|xml|ya?ml|xlsx?|ods|pdf|docx?|html?|log|py|ipynb|zip)"
    r"|readme|licen[cs]e"
)
MAX_FILES = 200_000


class Entry(NamedTuple):
    path: str
    is_mask: bool
    folder_holds: Literal["scans", "masks"] | None
    split: SplitName | None
    place: str
    """Its folders, without the words that tell scans from masks."""
    stem: str


class Pair(NamedTuple):
    """Paths are below the user's folder."""

    image: str
    masks: tuple[tuple[int | None, str], ...]
    """Each with the one frame that it is for, or None if it is for the whole file."""
    split: SplitName | None
    place: str
    stem: str


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def find_pairs(root: Path, findings: Findings) -> list[Pair]:
    paths = _scan_files(root)
    # A folder that holds everything says nothing of what is a mask, whatever it is called.
    folders = [posixpath.dirname(path) for path in paths if "/" in path]
    if not folders or not all(_is_stray(root / path) for path in paths if "/" not in path):
        folders.append("")
    shared = len(PurePosixPath(posixpath.commonpath(folders)).parts)
    entries = [_entry(path, shared) for path in paths]
    # Where folders tell masks from scans, a scan may be called seg_1.
    if any(entry.folder_holds == "masks" for entry in entries):
        entries = [e._replace(is_mask=False) if e.folder_holds == "scans" else e for e in entries]
    images = [entry for entry in entries if not entry.is_mask]
    masks = [entry for entry in entries if entry.is_mask]
    if not masks:
        raise UserError(
            f"{root} holds no masks: put them in a folder named masks or labels beside the "
            "images, or end their names with _mask"
        )
    pairs: list[Pair] = []
    for _ in range(2):
        for stem_of in (str, _without_frame, lambda stem: IMAGE_AFFIX.sub("", stem)):
            images, masks = _pair_by(stem_of, images, masks, pairs, findings)
        # Some tools put masks one folder deeper, under their class.
        masks = [mask._replace(place=posixpath.dirname(mask.place)) for mask in masks]
    paired = {pair.stem: pair.image for pair in pairs}
    has_test_masks = any(entry.is_mask and entry.split == "test" for entry in entries)
    for image in images:
        if "imagests/" in folded(image.path) and not has_test_masks:
            findings.notes[LEFT_OUT].append(f"{image.path}: nnU-Net test scan without a label")
        elif cause := _why_no_scan(root / image.path):
            findings.notes[LEFT_OUT].append(f"{image.path}: {cause}")
        else:
            cause = _second_of_a_pair(image, paired) or "has no mask"
            findings.problems[UNPAIRED].append(f"{image.path} {cause}")
    for mask in masks:
        cause = _second_of_a_pair(mask, paired) or "has no scan"
        findings.problems[UNPAIRED].append(f"{mask.path} {cause}")
    return sorted(pairs, key=lambda pair: pair.image)


def _scan_files(root: Path) -> list[str]:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder")
    paths = []
    for file in files_under(root):
        if not DOCUMENTS.fullmatch(folded(file.name)):
            paths.append(file.relative_to(root).as_posix())
        if len(paths) > MAX_FILES:
            raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files")
    if not paths:
        raise UserError(
            f"{root} holds no scans; a run that you queue yourself needs an absolute data.path"
        )
    return paths


def _entry(path: str, shared_folders: int) -> Entry:
    *folders, name = folded(path).split("/")
    stem, split, place = without_extension(PurePosixPath(name)), None, []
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
    is_mask = holds == "masks" or bare != stem
    stem = without_extension(PurePosixPath(bare)) if is_mask and bare.strip(".") else bare
    return Entry(path, is_mask, holds, split, "/".join(place), stem)


def _is_stray(file: Path) -> bool:
    """Such as a disc's AUTORUN.INF."""
    return file.suffix.lower() not in EXTENSIONS and bool(_why_no_scan(file))


def _why_no_scan(file: Path) -> str | None:
    """An export holds reports, viewers and other modalities, of which none needs a mask."""
    if not file.is_file():
        return None
    try:
        with file.open("rb") as opened:
            next(read_frames(opened, name=file.name))
    except (UnreadableScan, OSError) as cause:
        return str(cause) if isinstance(cause, NotAScan) else None
    return None


def _second_of_a_pair(entry: Entry, paired: dict[str, str]) -> str | None:
    stem, _, number = entry.stem.rpartition("_")
    bare = MASK_AFFIX.sub("", stem)
    if not number.isdigit() or bare not in paired:
        return None
    if entry.is_mask or bare != stem:
        return f"is a second mask of {paired[bare]}; keep one, with all of its nodules"
    if re.search(r"images(tr|ts)/", folded(entry.path)):
        return f"is a second channel of {paired[bare]}; keep only the B-mode picture, as _0000"
    return None


def _without_frame(stem: str) -> str:
    return FRAME_SUFFIX.sub("", stem)


def _pair_by(
    stem_of: Callable[[str], str],
    images: list[Entry],
    masks: list[Entry],
    pairs: list[Pair],
    findings: Findings,
) -> tuple[list[Entry], list[Entry]]:
    """Adds to `pairs`, and returns the images and masks that are left."""

    def grouped(entries: Iterable[Entry]) -> dict[tuple, list[Entry]]:
        groups = defaultdict(list)
        for entry in entries:
            groups[entry.split, entry.place, stem_of(entry.stem)].append(entry)
        return groups

    images_by_key, masks_by_key = grouped(images), grouped(masks)
    for key in [key for key in images_by_key if key in masks_by_key]:
        (image, *others), own = images_by_key.pop(key), masks_by_key.pop(key)
        frames = [_frame_of(mask, image) for mask in own]
        if others or len(set(frames)) < len(own) or (None in frames and len(own) > 1):
            names = ", ".join(entry.path for entry in (image, *others, *own))
            findings.problems[UNPAIRED].append(f"{names} share a name; keep one scan and one mask")
        else:
            by_frame = tuple(zip(frames, (mask.path for mask in own), strict=True))
            pairs.append(Pair(image.path, by_frame, image.split, image.place, image.stem))
    images, masks = (
        [e for group in left.values() for e in group] for left in (images_by_key, masks_by_key)
    )
    return images, masks


def _frame_of(mask: Entry, image: Entry) -> int | None:
    suffix = FRAME_SUFFIX.search(mask.stem)
    return int(suffix[1]) if suffix and not FRAME_SUFFIX.search(image.stem) else None

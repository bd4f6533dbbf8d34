"""What each file in a folder is, by its content where its name does not tell."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.ingest.formats.coco import list_top_keys
from thyroseg.scans.listing import list_files
from thyroseg.scans.reading import read_head

DOCUMENTS = re.compile(
    r".*\.(csv|tsv|txt|label|md|json|xml|ya?ml|xlsx?|ods|pdf|docx?|html?|log|py|ipynb|zip|mrml"
    r"|names|data|cache|pkl)|readme|licen[cs]e"
)
PICTURE = re.compile(r".*\.(png|jpe?g|bmp|tiff?)")
# VOC repeats each mask with a colour for each object, and LabelMe's converter adds more copies.
VOC_COPIES = re.compile(r"(.*/)?segmentation(object\w*|class(visualization|npy))/.*")
VOC_START = re.compile(rb"<annotation[\s>]")
YOLO_START = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.\deE]+){4}")
MAX_FILES = 200_000


class Kind(Enum):
    BY_NAME = auto()
    """A scan or a mask: its name and its folders tell which."""
    LABELME = auto()
    YOLO = auto()
    VOC = auto()
    COCO = auto()
    CVAT = auto()
    DICOM_SEG = auto()
    PREVIEW = auto()
    """A tool's second picture of a mask."""
    DOCUMENT = auto()


Inventory = dict[Kind, list[str]]
JSON_KEYS = {"shapes": Kind.LABELME, "annotations": Kind.COCO}


def take_inventory(root: Path) -> Inventory:
    """Lists the paths below `root`, by their kind."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder")
    paths = [path.relative_to(root).as_posix() for path in islice(list_files(root), MAX_FILES + 1)]
    if len(paths) > MAX_FILES:
        raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files")
    has_classes = any("segmentationclass" in path.casefold() for path in paths)
    files: Inventory = defaultdict(list)
    for path in paths:
        is_copy = has_classes and VOC_COPIES.fullmatch(path.casefold())
        is_preview = is_copy or posixpath.basename(path) == "label_viz.png"
        files[Kind.PREVIEW if is_preview else _tell_kind(root / path)].append(path)
    if files[Kind.YOLO]:  # Its file for a picture without a box is empty.
        empty = {path for path in files[Kind.DOCUMENT] if _is_empty_text(root / path)}
        files[Kind.YOLO] += sorted(empty)
        files[Kind.DOCUMENT] = [path for path in files[Kind.DOCUMENT] if path not in empty]
    return files


def _tell_kind(file: Path) -> Kind:
    name = file.name.casefold()
    usual = Kind.DOCUMENT if DOCUMENTS.fullmatch(name) else Kind.BY_NAME
    if PICTURE.fullmatch(name) or not file.is_file():
        return usual
    # A damaged file is named when it is read, or when its scan turns out to have no mask.
    with suppress(Exception):
        if name.endswith(".json"):
            return next(filter(None, map(JSON_KEYS.get, list_top_keys(file))), usual)
        with file.open("rb") as opened:
            head = read_head(opened)
        if name.endswith(".xml") and b"<annotations>" in head:
            return Kind.CVAT
        if name.endswith(".xml") and VOC_START.search(head):
            return Kind.VOC
        if name.endswith(".txt") and YOLO_START.match(head):
            return Kind.YOLO
        if head[128:] == b"DICM":
            from thyroseg.ingest.formats.dicom_seg import is_segmentation  # Slow to import.

            return Kind.DICOM_SEG if is_segmentation(file) else usual
    return usual


def _is_empty_text(file: Path) -> bool:
    is_small = file.suffix == ".txt" and file.is_file() and file.stat().st_size < 8
    return is_small and not file.read_bytes().strip()

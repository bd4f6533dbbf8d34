"""What each file in a folder is, by its content where its name does not tell."""

import re
from collections import defaultdict
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.ingest.formats.json_files import top_keys
from thyroseg.scans.listing import list_files
from thyroseg.scans.reading import read_head

DOCUMENTS = re.compile(
    r".*\.(csv|tsv|txt|label|md|json|xml|ya?ml|xlsx?|ods|pdf|docx?|html?|log|py|ipynb|zip|mrml)"
    r"|readme|licen[cs]e"
)
PICTURE = re.compile(r".*\.(png|jpe?g|bmp|tiff?)")
# VOC repeats each mask with a colour for each object, and LabelMe's converter adds more copies.
VOC_COPIES = re.compile(r"(.*/)?segmentation(object\w*|class(visualization|npy))/.*")
MAX_FILES = 200_000


class Kind(Enum):
    BY_NAME = auto()
    """A scan or a mask: its name and its folders tell which."""
    LABELME = auto()
    COCO = auto()
    CVAT = auto()
    DICOM_SEG = auto()
    DOCUMENT = auto()


JSON_KEYS = {"shapes": Kind.LABELME, "annotations": Kind.COCO}


def files_by_kind(root: Path) -> dict[Kind, list[str]]:
    """Paths are below `root`."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder")
    paths = [path.relative_to(root).as_posix() for path in islice(list_files(root), MAX_FILES + 1)]
    if len(paths) > MAX_FILES:
        raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files")
    has_classes = any("segmentationclass" in path.casefold() for path in paths)
    files: dict[Kind, list[str]] = defaultdict(list)
    for path in paths:
        if not (has_classes and VOC_COPIES.fullmatch(path.casefold())):
            files[_kind_of(root / path)].append(path)
    if not files[Kind.BY_NAME]:
        raise UserError(
            f"{root} holds no scans; a run that you queue yourself needs an absolute data.path"
        )
    return files


def _kind_of(file: Path) -> Kind:
    name = file.name.casefold()
    usual = Kind.DOCUMENT if DOCUMENTS.fullmatch(name) else Kind.BY_NAME
    if PICTURE.fullmatch(name) or not file.is_file():
        return usual
    # A damaged file is named when it is read, or when its scan turns out to have no mask.
    with suppress(Exception):
        if name.endswith(".json"):
            return next(filter(None, map(JSON_KEYS.get, top_keys(file))), usual)
        with file.open("rb") as opened:
            head = read_head(opened)
        if name.endswith(".xml") and b"<annotations>" in head:
            return Kind.CVAT
        if head[128:] == b"DICM":
            from thyroseg.ingest.formats.dicom_seg import (
                is_segmentation,  # pydicom is slow to import.
            )

            return Kind.DICOM_SEG if is_segmentation(file) else usual
    return usual

"""Which files in a folder are meant as scans, and what they are called."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from thyroseg.common.journal import JOURNAL

EXTENSIONS = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff", ".dcm", ".dicom"),
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".mpg", ".mpeg", ".gif"),
    *(".flv", ".ogv", ".mts", ".m2ts", ".3gp", ".mxf", ".nii", ".nrrd"),
}
LITTER = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx", "@eadir", "icon\r"}
# `predict` keeps its journal beside its folders of pictures.
PICTURES = ("masks", "overlays")
FORMAT_FOLDERS = ("dicom-seg", "dicom-sr", "nrrd")
TABLES = re.compile(r"(nodules|lesions).*\.csv|coco.*\.json")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in LITTER


def list_files(folder: Path, _parents: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields every file but system litter, in name order. It follows links, but no loop of them."""
    real = folder.resolve()
    if real in _parents:
        return
    for name in sorted(os.listdir(folder)):
        if is_litter(name):
            continue
        path = folder / name
        if path.is_dir():
            yield from list_files(path, _parents | {real})
        else:
            yield path


def is_output(path: Path) -> bool:
    """Tells whether it is among the outputs in any folder that `predict` wrote to."""
    ways = {Path(os.path.abspath(path)), Path(os.path.realpath(path))}
    return any(
        (place.name in (*PICTURES, *FORMAT_FOLDERS) or TABLES.fullmatch(place.name))
        and os.path.exists(place.parent / JOURNAL)
        for way in ways
        for place in (way, *way.parents)
    )


def drop_extension(path: PurePath | str) -> str:
    """Drops a picture's extension only: a DICOM file is often named by a dotted UID."""
    text = path if isinstance(path, str) else path.as_posix()
    stem, suffix = posixpath.splitext(text[:-3] if text.lower().endswith(".nii.gz") else text)
    return stem if suffix.lower() in EXTENSIONS else text

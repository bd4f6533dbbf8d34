"""Gives each input an output name that no other input has."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from thyroseg.scans.frame import Frame
from thyroseg.scans.listing import without_extension

FRAME_SUFFIX = re.compile(r"_frame\d{4,}$")


class Job(NamedTuple):
    path: Path
    name: str
    """How the CSV refers to it."""
    stem: str


def frame_stem(stem: str, frame: Frame) -> str:
    return f"{stem}_frame{frame.number:04d}" if frame.count > 1 else stem


def name_jobs(files: Sequence[tuple[Path, PurePath]]) -> list[Job]:
    """Takes each file with its path below the folder that it was found in."""
    names = Counter(relative for _, relative in files)
    stems = Counter(_key(without_extension(relative)) for _, relative in files)
    taken: set[str] = set()
    jobs = []
    for path, relative in files:
        stem = without_extension(relative)
        # Any other input may turn out to be a cine loop, whose frames would take this name.
        like_a_frame = FRAME_SUFFIX.search(_key(stem)) and FRAME_SUFFIX.sub("", _key(stem)) in stems
        if stems[_key(stem)] > 1 or like_a_frame:
            extension = PurePosixPath(relative.name).suffix[1:].lower()
            stem = _first_free(f"{stem}_{extension or 'file'}", stems, taken)
            taken.add(_key(stem))
        jobs.append(Job(path, (relative if names[relative] == 1 else path).as_posix(), stem))
    return jobs


def _first_free(wanted: str, stems: Counter[str], taken: set[str]) -> str:
    stem, number = wanted, 1
    while _key(stem) in stems or _key(stem) in taken:
        number += 1
        stem = f"{wanted}_{number}"
    return stem


def _key(stem: str) -> str:
    """Names that macOS or Windows would take for one file share a key."""
    return unicodedata.normalize("NFC", stem).casefold()

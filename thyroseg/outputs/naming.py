"""Gives each input an output name that no other input has, in this run or an earlier one."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from thyroseg.common.journal import Entry, hash_file, read_stamp
from thyroseg.scans.listing import drop_extension

FRAME_SUFFIX = re.compile(r"_frame\d{4,}$")


class Input(NamedTuple):
    path: Path
    relative: PurePath
    """Below the folder that it was found in."""

    @property
    def aliases(self) -> list[str]:
        names = (os.path.realpath(self.path), self.relative)
        return [hashlib.sha256(os.fsencode(name)).hexdigest()[:16] for name in names]


class Job(NamedTuple):
    source: Input
    name: str
    """How the CSV refers to it."""
    stem: str
    place: int
    content: str | None = None
    """Its hash, if naming it took that."""


def name_jobs(
    inputs: Sequence[Input], earlier: Collection[Entry], in_use: Iterable[str]
) -> list[Job]:
    """Gives each input a stem for its outputs. `in_use` are those that the results folder holds."""
    same = _find_same_scans(inputs, earlier)
    new = [each for each in inputs if each not in same]
    names = Counter([*(e.name for e in earlier), *(each.relative.as_posix() for each in new)])
    stems = Counter(_fold_name(drop_extension(each.relative)) for each in new)
    taken = {_fold_name(stem) for stem in (*in_use, *(entry.stem for entry in earlier))}
    # Any input may turn out to be a cine loop, whose frames would take such a name.
    taken |= {FRAME_SUFFIX.sub("", stem) for stem in taken}
    jobs = {
        each: Job(each, entry.name, entry.stem, entry.place, entry.content)
        for each, entry in same.items()
    }
    first_place = max((entry.place for entry in earlier), default=0) + 1
    for place, each in enumerate(new, first_place):
        stem, name = drop_extension(each.relative), each.relative.as_posix()
        loop = FRAME_SUFFIX.sub("", _fold_name(stem))
        like_a_frame = loop != _fold_name(stem) and loop in stems
        if stems[_fold_name(stem)] > 1 or _fold_name(stem) in taken or like_a_frame:
            extension = PurePosixPath(each.relative.name).suffix[1:].lower()
            stem = _choose_free_stem(f"{stem}_{extension or 'file'}", stems, taken)
            taken.add(_fold_name(stem))
        jobs[each] = Job(each, name if names[name] == 1 else each.path.as_posix(), stem, place)
    return [jobs[each] for each in inputs]


def _find_same_scans(inputs: Sequence[Input], earlier: Collection[Entry]) -> dict[Input, Entry]:
    """Finds earlier entries of the same bytes, at the same place or under the same name."""
    by_alias: dict[str, list[Entry]] = defaultdict(list)
    for entry in earlier:
        for alias in entry.aliases:
            by_alias[alias].append(entry)
    same: dict[Input, Entry] = {}
    claimed: set[str] = set()
    for kind in range(2 if earlier else 0):
        for each in (each for each in inputs if each not in same):
            candidates = by_alias.get(each.aliases[kind], [])
            if not (candidates and each.path.is_file() and os.access(each.path, os.R_OK)):
                continue
            stamp = read_stamp(each.path)
            content = next((e.content for e in candidates if e.stamp == stamp), None)
            content = content or hash_file(each.path)
            for entry in candidates:
                if entry.content == content and entry.stem not in claimed:
                    same[each] = entry
                    claimed.add(entry.stem)
                    break
    return same


def _choose_free_stem(wanted: str, stems: Counter[str], taken: set[str]) -> str:
    stem, number = wanted, 1
    while _fold_name(stem) in stems or _fold_name(stem) in taken:
        number += 1
        stem = f"{wanted}_{number}"
    return stem


def _fold_name(stem: str) -> str:
    """Gives one key to names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", stem).casefold()

"""A results folder's tables, which are put together from its journal."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import printable
from thyroseg.common.journal import Journal, hash_file
from thyroseg.common.spreadsheets import format_csv_header, pad_lines
from thyroseg.inference.lesions import LESION_COLUMNS
from thyroseg.inference.rows import COLUMNS
from thyroseg.outputs.formats.coco import write_coco

NODULES, LESIONS, COCO = TABLES = "nodules.csv", "lesions.csv", "coco.json"


def write_tables(root: Path, journal: Journal) -> None:
    """Writes all of them or none, and keeps one that the user has edited under another name."""
    entries = sorted(journal.entries.values(), key=lambda entry: entry.place)
    writers: dict[str, Callable[[IO[bytes]], None]] = {
        NODULES: partial(_write_csv, COLUMNS, (entry.lines for entry in entries)),
        LESIONS: partial(_write_csv, LESION_COLUMNS, (entry.lesion_lines for entry in entries)),
    }
    coco = find_table(root, COCO)
    if any("coco" in each.formats for each in entries) or (coco and _is_own(coco, journal)):
        writers[COCO] = partial(write_coco, (one for each in entries for one in each.coco_images))
    with ExitStack() as unfinished:
        drafts = [unfinished.enter_context(atomic_file(root / name)) for name in writers]
        for draft, write in zip(drafts, writers.values(), strict=True):
            with draft.open("wb") as file:
                write(file)
        for table in (root / name for name in writers):
            if table.exists() and not _is_own(table, journal):
                _keep_as_edited(table)
        journal.add_tables(map(hash_file, drafts))
    for name in TABLES:
        _name_outdated(root / name).unlink(missing_ok=True)


def mark_outdated(root: Path, journal: Journal) -> None:
    """Renames the tables before a result in them is replaced, in case the run is then killed."""
    for table in (root / name for name in TABLES):
        if table.exists() and _is_own(table, journal):
            table.replace(_name_outdated(table))


def find_table(root: Path, name: str) -> Path | None:
    """Gives None where it was never written, or the user has deleted it."""
    return next(filter(Path.exists, (root / name, _name_outdated(root / name))), None)


def _name_outdated(table: Path) -> Path:
    return table.with_stem(f"{table.stem}.outdated")


def _is_own(table: Path, journal: Journal) -> bool:
    return hash_file(table) in journal.tables


def _keep_as_edited(table: Path) -> None:
    names = (table.with_stem(f"{table.stem}.edited-{number}") for number in count(1))
    kept = table.rename(next(name for name in names if not os.path.lexists(name)))
    print(printable(f"{table} had been changed, and is kept as {kept.name}"), file=sys.stderr)


def _write_csv(columns: tuple[str, ...], lines: Iterable[str], file: IO[bytes]) -> None:
    file.write(format_csv_header(columns).encode())
    file.writelines(pad_lines(each, columns).encode(errors="backslashreplace") for each in lines)

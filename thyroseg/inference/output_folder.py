"""The folder that `predict` writes to. It replaces only its own files, and only untouched ones."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO
from uuid import uuid4

from filelock import FileLock

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError, printable
from thyroseg.common.spreadsheets import csv_header, padded
from thyroseg.inference.formats.coco import write_coco
from thyroseg.inference.journal import Entry, Journal, digest_of
from thyroseg.inference.lesions import LESION_COLUMNS
from thyroseg.inference.rows import COLUMNS
from thyroseg.scans.listing import FORMAT_FOLDERS, JOURNAL, PICTURES, files_under, without_extension

NODULES, LESIONS, COCO = "nodules.csv", "lesions.csv", "coco.json"
LOCK, DRAFTS = ".thyroseg-lock", ".thyroseg-drafts"


def mask_name(stem: str) -> str:
    return f"masks/{stem}.png"


def overlay_name(stem: str) -> str:
    return f"overlays/{stem}.jpg"


class OutputFolder:
    """Safe to share between threads."""

    def __init__(self, root: Path) -> None:
        self.root, self.journal, self._saving = root, Journal(root), threading.Lock()

    def stems_in_use(self) -> Iterator[str]:
        for folder in (self.root / kind for kind in (*PICTURES, *FORMAT_FOLDERS)):
            for path in files_under(folder) if folder.is_dir() else ():
                stem = without_extension(path.relative_to(folder))
                yield stem.removesuffix(".seg").removesuffix(".scan")

    def was_corrected(self, stem: str) -> bool:
        entry = self.journal.entries.get(stem)
        return any(
            (self.root / name).exists() and digest_of(self.root / name) != digest
            for name, digest in (entry.pictures.items() if entry else ())
        )

    def formats_of(self, stem: str) -> list[str]:
        entry = self.journal.entries.get(stem)
        return list(entry.formats) if entry else []

    def new_draft(self) -> Path:
        """Outputs wait here until their whole file is read, so that a failure changes nothing."""
        return self.root / DRAFTS / uuid4().hex

    def save(self, entry: Entry, drafts: dict[str, Path]) -> None:
        for folder in {(self.root / name).parent for name in drafts}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, draft in drafts.items():
            shutil.move(draft, self.root / name)
        with self._saving:
            self.journal.add(entry)

    def write_tables(self) -> None:
        entries = sorted(self.journal.entries.values(), key=lambda entry: entry.place)
        nodules = (padded(entry.lines, COLUMNS) for entry in entries)
        lesions = (entry.lesion_lines for entry in entries)
        self._replace(NODULES, partial(_write_csv, csv_header(COLUMNS), nodules))
        self._replace(LESIONS, partial(_write_csv, csv_header(LESION_COLUMNS), lesions))
        if any("coco" in entry.formats for entry in entries):
            images = (image for entry in entries for image in entry.coco_images)
            self._replace(COCO, partial(write_coco, images))

    def _replace(self, name: str, write: Callable[[IO[bytes]], None]) -> None:
        table = self.root / name
        if table.exists() and digest_of(table) not in self.journal.tables:
            names = (table.with_stem(f"{table.stem}.edited-{number}") for number in count(1))
            kept = table.rename(next(name for name in names if not os.path.lexists(name)))
            print(
                printable(f"{table} had been changed, and is kept as {kept.name}"), file=sys.stderr
            )
        with atomic_file(table) as draft:
            with draft.open("wb") as file:
                write(file)
            self.journal.add_table(digest_of(draft))


def _write_csv(header: str, lines: Iterable[str], file: IO[bytes]) -> None:
    file.write(header.encode())
    file.writelines(each.encode(errors="backslashreplace") for each in lines)


@contextmanager
def opened(root: Path, formats: Collection[str]) -> Iterator[OutputFolder]:
    """Another run into the same folder waits its turn. A stopped run still gets its tables."""
    if root.exists() and not root.is_dir():
        raise UserError(f"--out {root} is a file, not a folder")
    folders = [*PICTURES, *(kind for kind in FORMAT_FOLDERS if kind in formats)]
    tables = [NODULES, LESIONS, *([COCO] if "coco" in formats else [])]
    for path in (root / name for name in (*folders, *tables)):
        in_use = any(files_under(path)) if path.is_dir() else path.exists()
        if in_use and not (root / JOURNAL).exists():
            raise UserError(f"{path} was not written by thyroseg predict; choose another --out")
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / LOCK):
        _keep_out_of_git(root, folders, tables)
        (root / JOURNAL).touch()
        (root / DRAFTS).mkdir(exist_ok=True)
        folder = OutputFolder(root)
        try:
            yield folder
        finally:
            shutil.rmtree(root / DRAFTS)
            folder.write_tables()


def _keep_out_of_git(root: Path, folders: list[str], tables: list[str]) -> None:
    """The outputs show scans and name their files. The folder may hold the user's work too."""
    file = root / ".gitignore"
    had = file.read_bytes().splitlines() if file.exists() else []
    wanted = [
        *(f"/{folder}/" for folder in folders),
        *(f"/{name}" for table in tables for name in (table, table.replace(".", ".edited-*."))),
        "/.thyroseg-*",
        *([] if had else ["/.gitignore"]),
    ]
    if missing := [line for line in wanted if line.encode() not in had]:
        with file.open("a", newline="\n") as rules:
            rules.write("\n".join(["", "# Written by thyroseg predict.", *missing, ""]))

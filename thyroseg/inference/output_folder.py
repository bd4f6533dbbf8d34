"""The folder that `predict` writes to. It replaces only its own files, and only untouched ones."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError, printable
from thyroseg.inference.journal import Entry, Journal, digest_of
from thyroseg.inference.rows import HEADER
from thyroseg.scans.listing import JOURNAL, PICTURES, files_under, without_extension

TABLE, LOCK, DRAFTS = "nodules.csv", ".thyroseg-lock", ".thyroseg-drafts"
IGNORED = ("/masks/", "/overlays/", "/nodules.csv", "/nodules.edited-*.csv", "/.thyroseg-*")


def mask_name(stem: str) -> str:
    return f"masks/{stem}.png"


def overlay_name(stem: str) -> str:
    return f"overlays/{stem}.jpg"


class OutputFolder:
    """Safe to share between threads."""

    def __init__(self, root: Path) -> None:
        self.root, self.journal, self._saving = root, Journal(root), threading.Lock()

    def stems_in_use(self) -> Iterator[str]:
        for folder in (self.root / kind for kind in PICTURES):
            for path in files_under(folder) if folder.is_dir() else ():
                yield without_extension(path.relative_to(folder))

    def was_corrected(self, stem: str) -> bool:
        entry = self.journal.entries.get(stem)
        return any(
            (self.root / name).exists() and digest_of(self.root / name) != digest
            for name, digest in (entry.pictures.items() if entry else ())
        )

    def draft(self, content: bytes) -> Path:
        """Pictures wait here until their whole file is read, so that a failure changes nothing."""
        path = self.root / DRAFTS / uuid4().hex
        path.write_bytes(content)
        return path

    def save(self, entry: Entry, drafts: dict[str, Path]) -> None:
        for name, draft in drafts.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft, self.root / name)
        with self._saving:
            self.journal.add(entry)

    def write_table(self) -> None:
        table = self.root / TABLE
        if table.exists() and digest_of(table) not in self.journal.tables:
            names = (self.root / f"nodules.edited-{number}.csv" for number in count(1))
            kept = table.rename(next(name for name in names if not os.path.lexists(name)))
            print(
                printable(f"{table} had been changed, and is kept as {kept.name}"), file=sys.stderr
            )
        entries = sorted(self.journal.entries.values(), key=lambda entry: entry.place)
        with atomic_file(table) as partial:
            with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.write(HEADER)
                file.writelines(entry.lines for entry in entries)
            self.journal.add_table(digest_of(partial))


@contextmanager
def opened(root: Path) -> Iterator[OutputFolder]:
    """Another run into the same folder waits its turn. A stopped run still gets its table."""
    if root.exists() and not root.is_dir():
        raise UserError(f"--out {root} is a file, not a folder")
    for path in (root / name for name in (*PICTURES, TABLE)):
        in_use = any(files_under(path)) if path.is_dir() else path.exists()
        if in_use and not (root / JOURNAL).exists():
            raise UserError(f"{path} was not written by thyroseg predict; choose another --out")
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / LOCK):
        _keep_out_of_git(root)
        (root / JOURNAL).touch()
        (root / DRAFTS).mkdir(exist_ok=True)
        folder = OutputFolder(root)
        try:
            yield folder
        finally:
            shutil.rmtree(root / DRAFTS)
            folder.write_table()


def _keep_out_of_git(root: Path) -> None:
    """The outputs show scans and name their files. The folder may hold the user's work too."""
    file = root / ".gitignore"
    had = file.read_bytes().splitlines() if file.exists() else []
    wanted = IGNORED if had else (*IGNORED, "/.gitignore")
    if missing := [line for line in wanted if line.encode() not in had]:
        with file.open("a", newline="\n") as rules:
            rules.write("\n".join(["", "# Written by thyroseg predict.", *missing, ""]))

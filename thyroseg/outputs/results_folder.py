"""The folder that `predict` writes to. It replaces only its own files, and only untouched ones."""

import shutil
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import ValidationError

from thyroseg.common.errors import UserError, printable
from thyroseg.common.journal import JOURNAL, Entry, Journal, hash_bytes, hash_file
from thyroseg.outputs.folder_tables import (
    COCO,
    LESIONS,
    NODULES,
    find_table,
    mark_outdated,
    write_tables,
)
from thyroseg.outputs.review import Review
from thyroseg.scans.listing import FORMAT_FOLDERS, PICTURES, drop_extension, list_files

LOCK, DRAFTS, REVIEWS = ".thyroseg-lock", ".thyroseg-drafts", ".thyroseg-outlines"


def name_mask(stem: str) -> str:
    return f"masks/{stem}.png"


def name_overlay(stem: str) -> str:
    return f"overlays/{stem}.jpg"


class OutputFolder:
    """Safe to share between threads."""

    def __init__(self, root: Path) -> None:
        self.root, self.journal, self._saving = root, Journal(root), threading.Lock()

    def stems_in_use(self) -> Iterator[str]:
        for folder in (self.root / kind for kind in (*PICTURES, *FORMAT_FOLDERS)):
            for path in list_files(folder) if folder.is_dir() else ():
                stem = drop_extension(path.relative_to(folder))
                yield stem.removesuffix(".seg").removesuffix(".scan")

    def was_corrected(self, stem: str) -> bool:
        entry = self.journal.entries.get(stem)
        return any(
            (self.root / name).exists() and hash_file(self.root / name) != digest
            for name, digest in (entry.pictures.items() if entry else ())
        )

    def formats_of(self, stem: str) -> list[str]:
        entry = self.journal.entries.get(stem)
        return list(entry.formats) if entry else []

    def name_draft(self, name: str) -> Path:
        """Gives the place where an output waits until its whole file is read."""
        return self.root / DRAFTS / hash_bytes(name.encode(errors="surrogateescape"))

    def read_review(self, entry: Entry) -> Review:
        """Reads the outlines that an entry's masks and rows were made from."""
        try:
            return Review.read(self.root / REVIEWS / entry.review)
        except FileNotFoundError, ValidationError:
            cause = f"its outlines in {self.root / REVIEWS} are missing or damaged"
            raise UserError(f"{cause}; delete its masks and overlays to start afresh") from None

    def update_tables(self) -> None:
        """Brings the tables in step with the journal while the folder stays open."""
        with self._saving:
            write_tables(self.root, self.journal)

    def save(self, entry: Entry, review: Review | None = None) -> None:
        """Enters a file's result in the journal, and moves its drafts to their places."""
        if review:
            # A new name for each state, so that the journal never names one that is half written.
            entry = entry._replace(review=f"{uuid4().hex}.json")
            review.write(self.root / REVIEWS / entry.review, indent=None)
        for folder in {(self.root / name).parent for name in entry.pictures}:
            folder.mkdir(parents=True, exist_ok=True)
        with self._saving:
            earlier = self.journal.entries.get(entry.stem)
            if earlier and earlier.lines != entry.lines:
                mark_outdated(self.root, self.journal)
            self.journal.add(entry)
            # A review redraws only some frames.
            for name, digest in entry.pictures.items():
                if not (earlier and earlier.pictures.get(name) == digest):
                    shutil.move(self.name_draft(name), self.root / name)
        if earlier and earlier.review:
            (self.root / REVIEWS / earlier.review).unlink(missing_ok=True)
        for name in earlier.pictures.keys() - entry.pictures.keys() if earlier else ():
            (self.root / name).unlink(missing_ok=True)

    def finish_saves(self) -> None:
        """Moves the drafts that a stopped save left behind, and drops all others."""
        self.journal = Journal(self.root)
        for stem in self.journal.recent:
            earlier = self.journal.replaced.get(stem, {})
            for name, digest in self.journal.entries[stem].pictures.items():
                draft, target = self.name_draft(name), self.root / name
                # Since then, the user may have deleted the folder or edited the file.
                if not (draft.exists() and target.parent.exists() and hash_file(draft) == digest):
                    continue
                if not target.exists() or hash_file(target) == earlier.get(name):
                    shutil.move(draft, target)
        if (self.root / DRAFTS).exists():
            shutil.rmtree(self.root / DRAFTS)

    def forget_deleted(self) -> None:
        """Takes out of the journal what the user has deleted, so that it is never written back."""
        missing = {name for name in (NODULES, LESIONS, COCO) if not find_table(self.root, name)}
        entries = list(self.journal.entries.values())
        left = [kept for entry in entries if (kept := self._keep_what_is_left(entry, missing))]
        if left != entries or self.journal.replaced:
            self.journal.rewrite(left)
        named = {entry.review for entry in left}
        for file in (self.root / REVIEWS).iterdir():
            if file.name not in named:
                file.unlink()

    def _keep_what_is_left(self, entry: Entry, missing_tables: set[str]) -> Entry | None:
        files = {name: each for name, each in entry.pictures.items() if (self.root / name).exists()}
        deleted = missing_tables if entry.stem in self.journal.listed else set()
        # A file that failed is tried again.
        if entry.status == "failed" or (not files and (entry.pictures or NODULES in deleted)):
            return None
        formats = {name.partition("/")[0] for name in files}
        formats |= set() if COCO in deleted else {"coco"}
        return entry._replace(
            pictures=files,
            labels=[label for label in entry.labels if label[1] in files],
            lines="" if NODULES in deleted else entry.lines,
            lesion_lines="" if LESIONS in deleted else entry.lesion_lines,
            formats=[kind for kind in entry.formats if kind in formats],
            coco_images=[] if COCO in deleted else entry.coco_images,
        )


@contextmanager
def open_results(
    root: Path, formats: Collection[str], waits: bool = True
) -> Iterator[OutputFolder]:
    """Opens a results folder once no other run has it. A stopped run still gets its tables."""
    if root.exists() and not root.is_dir():
        raise UserError(f"--out {root} is a file, not a folder")
    folders = [*PICTURES, *(kind for kind in FORMAT_FOLDERS if kind in formats)]
    tables = [NODULES, LESIONS, *([COCO] if "coco" in formats else [])]
    for path in (root / name for name in (*folders, *tables)):
        in_use = any(list_files(path)) if path.is_dir() else path.exists()
        if in_use and not (root / JOURNAL).exists():
            raise UserError(f"{path} was not written by thyroseg predict; choose another --out")
    root.mkdir(parents=True, exist_ok=True)
    with _lock(root, waits):
        _keep_out_of_git(root, folders, tables)
        (root / JOURNAL).touch()
        (root / REVIEWS).mkdir(exist_ok=True)
        folder = OutputFolder(root)
        folder.finish_saves()
        folder.forget_deleted()
        (root / DRAFTS).mkdir()
        try:
            yield folder
        finally:
            folder.finish_saves()
            write_tables(root, folder.journal)


def _lock(root: Path, waits: bool) -> AbstractContextManager[object]:
    lock = FileLock(root / LOCK)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        if not waits:
            raise UserError(f"another thyroseg is using {root}; stop it first") from None
    print(printable(f"waiting for another thyroseg that is using {root}"), file=sys.stderr)
    return lock.acquire()


def _keep_out_of_git(root: Path, folders: list[str], tables: list[str]) -> None:
    """Has git ignore the outputs, which show scans, and not the user's own work beside them."""
    file = root / ".gitignore"
    had = file.read_bytes().splitlines() if file.exists() else []
    wanted = [
        *(f"/{folder}/" for folder in folders),
        *(f"/{name}" for table in tables for name in _list_names(table)),
        "/.thyroseg-*",
        *([] if had else ["/.gitignore"]),
    ]
    if missing := [line for line in wanted if line.encode() not in had]:
        with file.open("a", newline="\n") as rules:
            rules.write("\n".join(["", "# Written by thyroseg predict.", *missing, ""]))


def _list_names(table: str) -> list[str]:
    return [table.replace(".", middle) for middle in (".", ".edited-*.", ".outdated.")]

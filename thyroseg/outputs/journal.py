"""What `predict` has written into a folder, so that a later run can add to it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thyroseg.common.atomic import atomic_file
from thyroseg.scans.listing import JOURNAL

DIGITS = 32


class Entry(NamedTuple):
    """One scan's results."""

    stem: str
    name: str
    """How the CSV refers to it."""
    place: int
    """In the table. The journal has scans as they happened to finish."""
    aliases: list[str]
    """Hashes of the paths that it was given under."""
    content: str
    pictures: dict[str, str]
    """Each of its files' hashes, by the file's path in the folder."""
    lines: str
    """Of `nodules.csv`."""
    lesion_lines: str = ""
    formats: Sequence[str] = ()
    coco_images: Sequence[dict[str, Any]] = ()


class Journal:
    """A line for each scan as it is done, and for each table. A run that is killed loses none."""

    def __init__(self, root: Path) -> None:
        self.file = root / JOURNAL
        self.entries: dict[str, Entry] = {}
        self.replaced: dict[str, Mapping[str, str]] = {}
        """By stem: the files of the entry before its present one."""
        self.tables: set[str] = set()
        self.listed: set[str] = set()
        """Stems that have been in the tables."""
        self.recent: set[str] = set()
        """Stems that were saved after the tables were last written."""
        for line in self.file.read_bytes().splitlines() if self.file.exists() else ():
            try:
                fields = json.loads(line)
            except ValueError:  # Cut off by a full disk or a power cut.
                continue
            if "table" in fields:
                self.tables.add(fields["table"])
                self.listed |= self.recent
                self.recent.clear()
            else:
                self._remember(Entry(**fields))

    def add(self, entry: Entry) -> None:
        self._append(entry._asdict())
        self._remember(entry)

    def add_tables(self, digests: Iterable[str]) -> None:
        self._append(*({"table": digest} for digest in digests))

    def rewrite(self, entries: Iterable[Entry]) -> None:
        """Keeps these entries alone, and no trace of any other."""
        self.entries = {entry.stem: entry for entry in entries}
        lines = [
            *(each._asdict() for each in self.entries.values() if each.stem in self.listed),
            *({"table": digest} for digest in sorted(self.tables)),
            *(each._asdict() for each in self.entries.values() if each.stem not in self.listed),
        ]
        with atomic_file(self.file) as draft, draft.open("w") as file:
            file.writelines("\n" + json.dumps(fields) for fields in lines)

    def _remember(self, entry: Entry) -> None:
        if earlier := self.entries.get(entry.stem):
            self.replaced[entry.stem] = earlier.pictures
        self.entries[entry.stem] = entry
        self.recent.add(entry.stem)

    def _append(self, *lines: Mapping[str, object]) -> None:
        with self.file.open("a") as file:
            file.write("".join("\n" + json.dumps(fields) for fields in lines))


def hash_file(path: Path) -> str:
    """Gives the hash by which the journal knows a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]

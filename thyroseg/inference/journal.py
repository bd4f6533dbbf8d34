"""What `predict` has written into a folder, so that a later run can add to it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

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
        self.tables: set[str] = set()
        for line in self.file.read_bytes().splitlines() if self.file.exists() else ():
            try:
                fields = json.loads(line)
            except ValueError:  # Cut off by a full disk or a power cut.
                continue
            if "table" in fields:
                self.tables.add(fields["table"])
            else:
                self.entries[fields["stem"]] = Entry(**fields)

    def add(self, entry: Entry) -> None:
        self._append(entry._asdict())
        self.entries[entry.stem] = entry

    def add_table(self, digest: str) -> None:
        if digest not in self.tables:
            self._append({"table": digest})
            self.tables.add(digest)

    def _append(self, fields: dict[str, object]) -> None:
        with self.file.open("a") as file:
            file.write("\n" + json.dumps(fields))


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]

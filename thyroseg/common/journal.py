"""What has been written into a results folder, so that a later run can add to it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import ValidationError

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen

JOURNAL, SESSION = ".thyroseg-predictions", ".thyroseg-review.json"
DIGITS = 32
Status = Literal["unchecked", "accepted", "corrected", "skipped", "failed"]
LABELLED: tuple[Status, ...] = ("accepted", "corrected")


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
    path: str = ""
    """Below the folder that it was found in."""
    stamp: str = ""
    """While its file keeps this, its content need not be hashed again."""
    review: str = ""
    """The name of the file that holds its outlines."""
    status: Status = "unchecked"
    is_worked_on: bool = False
    """Whether a person has given it a status, a spacing, an area or a pair."""
    labels: Sequence[tuple[int | None, str]] = ()
    """Each mask that a person has checked, after its frame's number if it is of a clip."""
    summary: dict[str, Any] | None = None
    """What the viewer's list shows of it."""

    def has_outputs(self, formats: Iterable[str]) -> bool:
        """Tells whether it has its rows, which go when the table is deleted, and these formats."""
        return bool(self.lines) and set(formats) <= set(self.formats)


class Session(Frozen):
    """What `thyroseg serve` remembers of a folder that it has opened."""

    folder: str
    current: str = ""
    """The path of the scan that was shown last."""
    spacing: tuple[float, float] | None = None
    """For every file that has none of its own."""

    @classmethod
    def find(cls, results: Path) -> Self | None:
        """Reads a results folder's session, if it has ever been reviewed."""
        try:
            return cls.read(results / SESSION) if (results / SESSION).exists() else None
        except ValidationError:
            raise UserError(f"{results / SESSION} is damaged; delete it and serve again") from None

    def save(self, results: Path) -> None:
        with atomic_file(results / SESSION) as draft:
            self.write(draft)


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
                self._remember_tables([fields["table"]])
            else:
                self._remember(Entry(**fields))

    def add(self, entry: Entry) -> None:
        self._append(entry._asdict())
        self._remember(entry)

    def add_tables(self, digests: Iterable[str]) -> None:
        digests = list(digests)
        self._append(*({"table": digest} for digest in digests))
        self._remember_tables(digests)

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

    def _remember_tables(self, digests: list[str]) -> None:
        self.tables.update(digests)
        self.listed |= self.recent
        self.recent.clear()

    def _append(self, *lines: Mapping[str, object]) -> None:
        with self.file.open("a") as file:
            file.write("".join("\n" + json.dumps(fields) for fields in lines))


def hash_file(path: Path) -> str:
    """Gives the hash by which the journal knows a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def read_stamp(path: Path) -> str:
    """Gives a text that changes whenever the file is written or replaced."""
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]

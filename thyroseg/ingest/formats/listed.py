"""A file that holds the labels of many scans, read once and kept on disk, so memory stays flat."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from thyroseg.ingest.formats.region import Marks, Region, require_one_frame, require_size
from thyroseg.scans.frame import Frame

Annotation = dict[str, Any]


class Picture(NamedTuple):
    """One entry of such a file."""

    name: str
    key: str
    size: tuple[int, int] | None
    """Height and width, where the file says."""
    subset: str = ""
    clip: tuple[str, int] | None = None
    """The video and the frame that it may stand for instead. The video may have no name."""


class Listed:
    def __init__(self, make_region: Callable[[Annotation, tuple[int, ...]], Region]) -> None:
        self.pictures: list[Picture] = []
        self.tags = 0
        """Annotations of a whole picture, which mark no pixels."""
        self.make_region, self._lock = make_region, threading.Lock()
        # Without a name, SQLite's file is private, and goes when this does.
        self._shapes = sqlite3.connect("", check_same_thread=False)
        self._shapes.executescript("CREATE TABLE shapes(key, shape); CREATE INDEX k ON shapes(key)")

    def add(self, annotations: Iterable[tuple[str, Annotation]]) -> None:
        """Stores annotations, each after the key of its picture."""
        rows = ((key, json.dumps(each)) for key, each in annotations)
        self._shapes.executemany("INSERT INTO shapes VALUES (?, ?)", rows)

    def count(self, picture: Picture) -> int:
        """Counts a picture's annotations."""
        return len(self._select(picture))

    def count_orphans(self) -> int:
        """Counts the annotations of pictures that the file does not list."""
        keys = {picture.key for picture in self.pictures}
        return sum(key not in keys for (key,) in self._shapes.execute("SELECT key FROM shapes"))

    def read(self, picture: Picture, only_frame: int | None, frame: Frame) -> Marks:
        """Gives a picture's regions, the lowest layer first."""
        require_one_frame(frame, only_frame)
        if picture.size:
            require_size(frame, *picture.size)
        layered = sorted(self._select(picture), key=lambda each: int(each.get("z_order", 0)))
        return Marks([self.make_region(each, frame.grey.shape) for each in layered])

    def _select(self, picture: Picture) -> list[Annotation]:
        query = "SELECT shape FROM shapes WHERE key = ? ORDER BY rowid"
        with self._lock:
            return [json.loads(each) for (each,) in self._shapes.execute(query, [picture.key])]

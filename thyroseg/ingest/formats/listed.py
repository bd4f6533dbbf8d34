"""A file that holds the labels of many scans, read once and kept on disk, so memory stays flat."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from thyroseg.ingest.formats.region import OtherLength, Region, require_size
from thyroseg.scans.frame import Frame

Shape = dict[str, Any]


class Picture(NamedTuple):
    """One entry of such a file."""

    name: str
    key: str
    size: tuple[int, int] | None
    """Height and width, where the file says."""
    subset: str = ""
    clip: tuple[str, int] | None = None
    """The video and the frame that it may stand for instead."""


class Listed:
    def __init__(self, as_region: Callable[[Shape, tuple[int, ...]], Region]) -> None:
        self.pictures: list[Picture] = []
        self.as_region, self._lock = as_region, threading.Lock()
        # Without a name, SQLite's file is private, and goes when this does.
        self._shapes = sqlite3.connect("", check_same_thread=False)
        self._shapes.executescript("CREATE TABLE shapes(key, shape); CREATE INDEX k ON shapes(key)")

    def add(self, shapes: Iterable[tuple[str, Shape]]) -> None:
        rows = ((key, json.dumps(shape)) for key, shape in shapes)
        self._shapes.executemany("INSERT INTO shapes VALUES (?, ?)", rows)

    def regions_of(self, picture: Picture, frame: Frame, is_one_of_a_loop: bool) -> list[Region]:
        if frame.count > 1 and not is_one_of_a_loop:
            raise OtherLength(1)
        if picture.size:
            require_size(frame, *picture.size)
        with self._lock:
            rows = self._shapes.execute("SELECT shape FROM shapes WHERE key = ?", [picture.key])
            shapes = [json.loads(shape) for (shape,) in rows]
        return [self.as_region(shape, frame.grey.shape) for shape in shapes]

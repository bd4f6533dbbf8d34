"""Whatever a program may hold a scan in, to frames."""

import threading
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from thyroseg.scans.arrays import read_array
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.reading import read_frames

if TYPE_CHECKING:
    from pydicom import Dataset


class OpenFile(NamedTuple):
    """Its errors give the cause alone, since whoever opened it says which file it is."""

    file: BinaryIO
    name: str
    stop: threading.Event | None = None
    """Once it is set, the next frame raises `Stopped`."""


class Stopped(Exception):
    """Nobody waits for this scan's result any more."""


type Source = "str | PathLike[str] | np.ndarray | Dataset | OpenFile"


def read_source(source: Source) -> Iterator[Frame]:
    """Yields the source's frames, with any single one that is damaged marked as such."""
    if isinstance(source, OpenFile):
        return heed_stop(source, read_frames(source.file, name=source.name, keep_damaged=True))
    if isinstance(source, str | PathLike):
        return _read_file(Path(source))
    if isinstance(source, np.ndarray):
        return read_array(source)
    from pydicom import Dataset  # Slow to import.

    from thyroseg.scans.dicom import read_dataset

    if isinstance(source, Dataset):
        return read_dataset(source)
    kind = type(source).__name__
    raise TypeError(f"a scan is a path, a NumPy array or a pydicom data set, not {kind}")


def name_source(source: Source) -> str | None:
    """Gives its file's name, or None for an array or a data set."""
    if isinstance(source, OpenFile):
        return source.name
    return Path(source).name if isinstance(source, str | PathLike) else None


def open_scan(path: Path) -> BinaryIO:
    if path.is_dir():
        raise UnreadableScan("a folder; give its files one at a time")
    if not path.is_file():  # Opening a pipe would wait for ever.
        raise UnreadableScan("not a regular file" if path.exists() else "no such file or folder")
    return path.open("rb")


def heed_stop[T](source: Source, items: Iterable[T]) -> Iterator[T]:
    """Passes the items on, and raises `Stopped` once nobody waits for this source."""
    stop = source.stop if isinstance(source, OpenFile) else None
    for item in items:
        if stop and stop.is_set():
            raise Stopped
        yield item


def _read_file(path: Path) -> Iterator[Frame]:
    try:
        with open_scan(path) as file:
            yield from read_frames(file, name=path.name, keep_damaged=True)
    except UnreadableScan as cause:
        raise type(cause)(f"{path}: {cause}") from None

"""JSON, read as a stream: one file may list a whole archive."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ijson


def top_keys(path: Path) -> Iterator[str]:
    with _opened(path) as file:
        events = ijson.parse(file, use_float=True)
        yield from (key for place, event, key in events if (place, event) == ("", "map_key"))


def items_in(path: Path, key: str) -> Iterator[Any]:
    """Of the list under that key."""
    with _opened(path) as file:
        yield from ijson.items(file, f"{key}.item", use_float=True)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        yield file

"""DVC looks neither behind a link to a folder nor at the healthy scans, so `configure` does."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from thyroseg.data.healthy import own_healthy_folder
from thyroseg.data.tn3k import copy_lacks_tg3k, own_copy
from thyroseg.scans.listing import is_litter, list_files
from thyroseg.settings.fetch import FetchSettings


def describe_unwatched_files(settings: FetchSettings) -> str:
    """Gives a text that changes when any of them does."""
    state = "no folder"
    if settings.path:
        state = _state_of(_links_in(Path(settings.path)), Path(settings.path))
    if settings.phantoms:
        return state
    if healthy := own_healthy_folder():
        return f"{state}\n{_state_of([healthy], healthy)}"
    has_tg3k = not copy_lacks_tg3k() and (own_copy() or not settings.path)
    return f"{state}\n{'TG3K' if has_tg3k else 'no healthy scans'}"


def _links_in(folder: Path) -> list[Path]:
    return sorted(
        link
        for parent, names, _ in os.walk(folder)
        for name in names
        if not is_litter(name) and (link := Path(parent, name)).is_symlink()
    )


def _state_of(folders: Iterable[Path], top: Path) -> str:
    digest = hashlib.sha256()
    for file in (file for folder in folders for file in list_files(folder)):
        status = file.stat() if file.exists() else file.lstat()
        digest.update(os.fsencode(file.relative_to(top)))
        digest.update(f"\0{status.st_ino} {status.st_size} {status.st_mtime_ns}\0".encode())
    return digest.hexdigest()

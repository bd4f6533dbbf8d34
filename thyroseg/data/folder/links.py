"""DVC does not look behind a link to a folder, so `configure` does that for it."""

import hashlib
import os
from pathlib import Path

from thyroseg.scans.listing import files_under, is_litter


def state_behind_links(folder: Path) -> str:
    """A hash that changes when any file behind such a link does."""
    links = sorted(
        link
        for parent, names, _ in os.walk(folder)
        for name in names
        if not is_litter(name) and (link := Path(parent, name)).is_symlink()
    )
    digest = hashlib.sha256()
    for file in (file for link in links for file in files_under(link)):
        status = file.stat() if file.exists() else file.lstat()
        digest.update(os.fsencode(file.relative_to(folder)))
        digest.update(f"\0{status.st_ino} {status.st_size} {status.st_mtime_ns}\0".encode())
    return digest.hexdigest()

"""One file from the web, checked against its checksum."""

import hashlib
from pathlib import Path

import gdown
from gdown.exceptions import DownloadError

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError

TIMEOUT_SECONDS = 60


def download(url: str, sha256: str, target: Path) -> None:
    with atomic_file(target) as partial, partial.open("w+b") as file:
        try:
            gdown.download(url, file, use_cookies=False, timeout=TIMEOUT_SECONDS)
        except (DownloadError, OSError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UserError(f"the download failed ({cause})") from None
        file.seek(0)
        if file.read(256).lstrip().startswith(b"<"):
            raise UserError(
                "the server sent a web page, as Google Drive does when its quota is spent"
            )
        file.seek(0)
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise UserError("the download does not have the expected sha256")

"""Keeps a user's scans where git cannot pick them up."""

import subprocess
from pathlib import Path

from thyroseg.common.errors import UserError


def require_outside_git(folder: Path) -> None:
    if not folder.resolve().is_relative_to(Path.cwd().resolve()):
        return
    command = [
        "git",
        "--literal-pathspecs",
        "ls-files",
        "--cached",
        "--others",
        "--exclude-standard",
    ]
    listed = subprocess.run([*command, "--", folder], capture_output=True).stdout.splitlines()
    if any(not name.endswith(b".gitkeep") for name in listed):
        raise UserError(
            f"git does not ignore data.path={folder}, so a commit would take the scans' names; "
            "move them to data/local or out of the project"
        )

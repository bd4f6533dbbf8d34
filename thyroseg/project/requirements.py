"""What must be in place before a project's command or stage can run."""

import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from thyroseg.common.errors import UserError
from thyroseg.common.paths import PARAMS, PIPELINE, VERSION_PIN
from thyroseg.common.version import __version__

EXTRAS = {"train": ("dvc", "torch"), "check": ("dvc",)}


def require_extra(extra: Literal["train", "check"]) -> None:
    if not all(map(find_spec, EXTRAS[extra])):
        raise UserError(
            f"this command needs the {extra} extra: install thyroseg again from the same place, "
            f"with [{extra}] after it, as in pip install '.[{extra}]'"
        )


def require_project(extra: Literal["train", "check"] = "train") -> None:
    require_extra(extra)
    if not (PIPELINE.exists() and PARAMS.exists()):
        raise UserError("run this in a project's top folder; `thyroseg init DIR` starts one")


def require_pinned_version() -> None:
    """A project's `dvc.yaml` and `stages/` are those of the release that made it."""
    if VERSION_PIN.exists() and (pinned := VERSION_PIN.read_text().strip()) != __version__:
        raise UserError(
            f"{VERSION_PIN} says {pinned}, but thyroseg {__version__} is installed; "
            f"follow the changelog, then write {__version__} there"
        )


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

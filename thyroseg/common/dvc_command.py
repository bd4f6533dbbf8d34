"""How to call `dvc` so that it, its workers and the stages all run in this environment."""

import os
import sys
from pathlib import Path
from uuid import uuid4

DVC = (sys.executable, "-m", "dvc")


def dvc_environment() -> dict[str, str]:
    """The workers call `dvc` and the stages `python`, by name."""
    return os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    }


def experiment_name(stem: str) -> str:
    """DVC refuses a name that an experiment on this commit has had."""
    return f"{stem}-{uuid4().hex[:4]}"

"""`thyroseg init`: a new pipeline project, copied from the one that this package carries."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from thyroseg.common.errors import UserError
from thyroseg.common.paths import BUNDLES, LOCAL_DATA, PARAMS, PIPELINE, VERSION_PIN
from thyroseg.common.version import __version__
from thyroseg.common.yaml_files import edit_yaml
from thyroseg.project.requirements import require_extra
from thyroseg.settings.changes import DEFAULT_PARAMS
from thyroseg.settings.fetch import Choices

PACKAGE = Path(__file__).parents[1]
COPIED = (
    "recipes.yaml",
    "stages",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitattributes",
    ".github",
    ".gitignore",
    ".python-version",
)
# DVC watches these, so they must exist even when unused. git ignores the rest of data/.
PLACEHOLDERS = (BUNDLES / ".gitkeep", LOCAL_DATA / ".gitkeep")
DEMO: dict[str, dict[str, object]] = {
    "data": {"dataset": "phantom"},
    "train": {"pretrained": False, "image_size": 64, "epochs": 12},
}
DEMO_ENCODER = "convnext_atto.d2_in1k"


def init_project(
    folder: Path, demo: bool, scans: Path | None = None, choices: Choices | None = None
) -> bool:
    """Makes the project, and tells whether git, which needs a name and an email, committed it."""
    if scans and (demo or not scans.is_dir()):
        raise UserError(f"--data {scans} should be a folder of scans, and cannot go with --demo")
    if not scans and choices not in (None, Choices()):
        raise UserError("--label, --unlabelled and --patient-folder need --data")
    require_extra("train")
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not on the PATH")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder")
    # A wheel carries the files, renamed where DVC would run them; a checkout has them at its root.
    in_wheel = (PACKAGE / "template").is_dir()
    template = PACKAGE / "template" if in_wheel else PACKAGE.parent
    (folder / ".dvc").mkdir(parents=True)
    for name in COPIED:
        if (template / name).is_dir():
            shutil.copytree(
                template / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copyfile(template / name, folder / name)
    shutil.copyfile(template / ("dvc.yaml.in" if in_wheel else "dvc.yaml"), folder / PIPELINE)
    shutil.copyfile(DEFAULT_PARAMS, folder / PARAMS)
    for placeholder in PLACEHOLDERS:
        (folder / placeholder).parent.mkdir(parents=True)
        (folder / placeholder).touch()
    (folder / VERSION_PIN).write_text(f"{__version__}\n", newline="\n")
    edit_yaml(folder / PIPELINE, _drop_library_files)
    if demo:
        edit_yaml(folder / PARAMS, _use_phantoms)
    if scans:
        edit_yaml(folder / PARAMS, partial(_use_folder, scans, choices or Choices()))
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--all"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--force", *PLACEHOLDERS], cwd=folder, check=True)
    commit = ["git", "commit", "--quiet", "--message", "Start a thyroseg project"]
    return subprocess.run(commit, cwd=folder, capture_output=True).returncode == 0


def _drop_library_files(pipeline: Any) -> None:
    """A project holds none of them. `configure` lists the installed ones."""
    for stage in pipeline["stages"].values():
        if "deps" in stage:
            stage["deps"] = [dep for dep in stage["deps"] if not dep.startswith("thyroseg/")]


def _use_phantoms(params: Any) -> None:
    for section, values in DEMO.items():
        params[section].update(values)
    params["models"]["compact"]["encoder"] = DEMO_ENCODER


def _use_folder(scans: Path, choices: Choices, params: Any) -> None:
    """Writes the path itself, as `-S` takes only plain ASCII without further quotes."""
    labels = choices.labels or ("auto",)
    params["data"].update(
        dataset="folder",
        path=scans.resolve().as_posix(),
        label=labels[0] if len(labels) == 1 else list(labels),
        unlabelled=choices.unlabelled,
        patient_folder=choices.patient_folder,
    )

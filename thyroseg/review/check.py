"""The gate: prints the change in metrics as Markdown, and says why it should not be merged."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo

from thyroseg.config import read_params, resolve
from thyroseg.errors import UserError, printable
from thyroseg.paths import PARAMS
from thyroseg.review.staleness import stale_causes

VALIDATION, RECORD = "metrics/val.json", "metrics/run.json"


def check(base: str, tolerance: float) -> None:
    commit = _commit_of(base)
    params = read_params(PARAMS)
    try:
        with Repo() as repo:
            stale = stale_causes(repo, resolve(params), params.data.path)
    except DvcException as error:
        raise UserError(" ".join(str(error).split())) from None
    old, new = _validation_dice(commit), _validation_dice(None)
    failures = [
        f"the metrics are missing: {VALIDATION} has no Dice {where}"
        for dice, where in ((old, "at the base"), (new, "here"))
        if dice is None
    ]
    print(f"## Metrics against {commit[:10]}\n")
    if old is not None and new is not None:
        change = round(new - old, 5)
        print(f"Validation Dice: {old} to {new} ({change:+.5f}). The tolerance is {tolerance}.\n")
        if not change >= -tolerance:
            failures.append(f"validation Dice fell by {-change}, more than {tolerance}")
        if _validation_scans(commit) != _validation_scans(None):
            print("The two were validated on different scans, so they compare only roughly.\n")
    if stale:
        failures.append(f"the metrics are stale ({'; '.join(stale)}); run `dvc repro` and commit")
    for failure in failures:
        print(f"**Failed:** `` {printable(failure)} ``\n")
    print(_diff(commit) if failures else f"**Passed.**\n\n{_diff(commit)}")
    if failures:
        raise UserError("; ".join(failures))


def _commit_of(base: str) -> str:
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if not found:
        raise UserError(f"git has no commit {base}; in a shallow clone, fetch it first")
    return found.decode().strip()


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], capture_output=True).stdout


def _json_at(commit: str | None, path: str) -> dict[str, Any]:
    """In the workspace, without a commit. Empty where it is absent or damaged."""
    try:
        content = json.loads(
            _git("show", f"{commit}:./{path}") if commit else Path(path).read_bytes()
        )
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _validation_dice(commit: str | None) -> float | None:
    dice = _json_at(commit, VALIDATION).get("dice")
    return dice if isinstance(dice, int | float) and 0 <= dice <= 1 else None


def _validation_scans(commit: str | None) -> list[str]:
    images = _json_at(commit, RECORD).get("scores", {}).get("val", {}).get("images", [])
    return [image["id"] for image in images]


def _diff(commit: str) -> str:
    command = [sys.executable, "-m", "dvc", "metrics", "diff", commit[:10], "--md", "--all"]
    return subprocess.run(command, capture_output=True, text=True).stdout

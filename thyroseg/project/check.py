"""The gate: prints the change in metrics as Markdown, and says why it should not be merged."""

import json
import subprocess
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Self

from dvc.exceptions import DvcException
from dvc.repo import Repo
from pydantic import ValidationError

from thyroseg.common.dvc_command import DVC
from thyroseg.common.errors import UserError, printable
from thyroseg.common.paths import METRICS, PARAMS, RECORD
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.summary import ALARMS, NAMES, choose_headline
from thyroseg.project.requirements import require_pinned_version
from thyroseg.project.staleness import stale_causes
from thyroseg.settings.params import read_params
from thyroseg.settings.resolve import resolve

VALIDATION = METRICS / "val.json"
SCORES = (VALIDATION.as_posix(), (METRICS / "test.json").as_posix())


def check(base: str, tolerance: float, alarm_tolerance: float) -> None:
    """Prints the comparison with a commit, and raises an error if the change should not pass."""
    require_pinned_version()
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
        failures += _compare(old, new, Validation.at(commit), Validation.at(None), tolerance)
        failures += _compare_alarms(commit, alarm_tolerance)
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


def _json_at(commit: str | None, path: Path) -> dict[str, Any]:
    """In the workspace, without a commit. Empty where it is absent or damaged."""
    try:
        content = json.loads(
            _git("show", f"{commit}:./{path.as_posix()}") if commit else path.read_bytes()
        )
    except FileNotFoundError, ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _validation_dice(commit: str | None) -> float | None:
    metrics = _json_at(commit, VALIDATION)
    dice = metrics.get(choose_headline(metrics))
    return dice if isinstance(dice, int | float) and 0 <= dice <= 1 else None


class Validation(NamedTuple):
    data: str
    metric: str
    dices: dict[tuple[str, int, int], float]
    """By scan. TN3K's ids are only numbers, so its size and its mask's tell it too."""

    @classmethod
    def at(cls, commit: str | None) -> Self:
        try:
            record = RunRecord.model_validate(_json_at(commit, RECORD))
        except ValidationError:
            return cls("no run record", "", {})
        data = f"{record.data.dataset} fold {record.settings['train']['fold']}"
        images = record.scores["val"].images
        metric = NAMES[choose_headline(record.scores["val"].metrics)]
        return cls(data, metric, {(e.id, e.pixels, e.true_px): e.headline for e in images})


def _compare(
    old: float, new: float, before: Validation, now: Validation, tolerance: float
) -> list[str]:
    """Where scans were added or taken away, only those that both runs scored are compared."""
    shared = before.dices.keys() & now.dices.keys()
    if before.data != now.data or len(shared) <= len(before.dices) / 2:
        return [
            f"the two were validated on different scans: {before.data} at the base and {now.data} "
            f"here share {len(shared)} of the base's {len(before.dices)}"
        ]
    which = ""
    if before.dices.keys() != now.dices.keys():
        old, new = (round(fmean(side.dices[key] for key in shared), 5) for side in (before, now))
        which = f" on the {len(shared)} scans that both scored"
    change = round(new - old, 5)
    print(
        f"Validation {now.metric}{which}: {old} to {new} ({change:+.5f}). "
        f"The tolerance is {tolerance}.\n"
    )
    fell = not change >= -tolerance
    return [f"validation {now.metric} fell by {-change}, more than {tolerance}"] if fell else []


def _compare_alarms(commit: str, tolerance: float) -> list[str]:
    """Compares the share of false alarms, of each kind that the base has counted."""
    before, now = _json_at(commit, VALIDATION), _json_at(None, VALIDATION)
    for key, (total, words) in ALARMS.items():
        if key not in before:
            continue
        if key not in now:
            # Healthy scans are the better check, so a run may gain them and not lose them.
            lost = (
                f"the base counted false alarms on {words}, and this run has none; set HEALTHY_PATH"
            )
            return [lost] if key == "false_alarms" else []
        old, new = (f"{side[key]} of {side[total]}" for side in (before, now))
        print(f"False alarms on {words}: {old} to {new}. The tolerance is {tolerance:.0%}.\n")
        if now[key] / now[total] - before[key] / before[total] > tolerance:
            return [f"false alarms rose from {old} to {new}, by more than {tolerance:.0%}"]
    return []


def _diff(commit: str) -> str:
    command = [*DVC, "metrics", "diff", commit[:10], "--md", "--all", "--targets", *SCORES]
    return subprocess.run(command, capture_output=True, text=True).stdout

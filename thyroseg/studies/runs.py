"""From a study and a budget to the runs that it takes, and where each one's record lies."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from thyroseg.common.paths import STUDY_EXAMPLES, STUDY_RECORDS
from thyroseg.data.folder.source import audit_folder
from thyroseg.evaluation.record import RunRecord
from thyroseg.scans.listing import files_under
from thyroseg.settings.params import Params, with_overrides
from thyroseg.settings.resolve import Settings, resolve
from thyroseg.studies.definition import (
    Budget,
    Budgets,
    ModelBudget,
    Overrides,
    RowDefinition,
    Study,
    read_budgets,
)
from thyroseg.studies.overrides import as_options, for_a_copy, with_resets

USUAL_MINUTES = 10


@dataclass(frozen=True)
class Run:
    own: Overrides
    overrides: Overrides
    """Its own, and those that undo what is left over in params.yaml."""
    settings: Settings
    minutes: float

    @property
    def name(self) -> str:
        """Studies that ask for the same settings share the name, and so the run."""
        # Without defaults, a setting added in a later release leaves the name as it was.
        content = self.settings.model_dump(
            mode="json", exclude_defaults=True, exclude={"train": {"parallelism"}, "export": True}
        )
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        return f"{self.settings.train.network.name}-{digest[:10]}"

    @property
    def needs_tg3k(self) -> bool:
        return self.settings.fetch.glands and self.settings.fetch.dataset == "tn3k"

    @property
    def record_file(self) -> Path:
        return STUDY_RECORDS / f"{self.name}.json"

    @property
    def record(self) -> RunRecord | None:
        """None until it has run on the data as it is now."""
        if not self.record_file.exists():
            return None
        record, fetch = RunRecord.read(self.record_file), self.settings.fetch
        now = _fingerprint(Path(fetch.path).absolute(), fetch.labels) if fetch.path else None
        return record if now in (None, record.data.fingerprint) else None

    @property
    def failure_file(self) -> Path:
        """Empty: the cause may name the user's files, and git tracks this folder."""
        return STUDY_RECORDS / f"{self.name}.failed"

    @property
    def examples_folder(self) -> Path:
        return STUDY_EXAMPLES / self.name

    @property
    def arguments(self) -> list[str]:
        """Of `dvc`. A table needs neither the run's charts nor its bundle."""
        options = as_options(self.overrides | for_a_copy(self.settings.fetch.path))
        return ["exp", "run", "--queue", "evaluate", *options]

    @property
    def command(self) -> str:
        """To repeat it in the workspace, from the default params.yaml."""
        return shlex.join(["dvc", "exp", "run", *as_options(self.own)])


def runs_by_row(study: Study, budget: Budget, params: Params) -> dict[str, list[Run]]:
    """One run for each of a row's folds."""
    budgets, folds = read_budgets(), study.paper_folds if budget == "paper" else (0,)
    return {
        row.label: [_run(row, fold, budget, budgets, params) for fold in folds]
        for row in study.rows
    }


def _run(row: RowDefinition, fold: int, budget: Budget, budgets: Budgets, params: Params) -> Run:
    model = str(row.set.get("model", budgets.defaults["model"]))
    allowance = getattr(budgets, budget).get(model, ModelBudget())
    own = {"model": model} | ({"data.fold": fold} if fold else {})
    own |= allowance.set | row.set | getattr(row, budget)
    overrides = with_resets(own, budgets.defaults, params)
    usual = USUAL_MINUTES if budget == "cpu" else budgets.h100_minutes.get(model, USUAL_MINUTES)
    return Run(
        own, overrides, resolve(with_overrides(params, overrides)), allowance.minutes or usual
    )


@cache
def _fingerprint(folder: Path, labels: tuple[int, ...] | None) -> str | None:
    """None in a clone without the scans, whose records stand as they are."""
    has_scans = folder.is_dir() and any(files_under(folder))
    return audit_folder(folder, labels).fingerprint if has_scans else None

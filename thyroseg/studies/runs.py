"""From a study and a budget to the runs that it takes, and where each one's record lies."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from thyroseg.common.paths import STUDY_EXAMPLES, STUDY_RECORDS
from thyroseg.data.folder.source import audit_folder
from thyroseg.evaluation.record import RunRecord
from thyroseg.scans.listing import files_under
from thyroseg.settings.params import Params, value_of, with_overrides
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


@dataclass(frozen=True)
class Run:
    overrides: Overrides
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
        options = [("-S", f"{key}={_as_typed(value)}") for key, value in self.overrides.items()]
        # A queued run has a copy of the project, without the scans that git ignores.
        if (folder := self.settings.fetch.path) and not Path(folder).is_absolute():
            whole = Path(folder).resolve().as_posix().replace("'", "\\'")
            options.append(("-S", f"data.path='{whole}'"))
        return ["exp", "run", "--queue", "evaluate", *(word for pair in options for word in pair)]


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
    # An earlier `-S` stays in params.yaml, and must not leak into a table.
    resets = {
        key: value
        for key, value in budgets.defaults.items()
        if key not in own and value_of(params, key) != value
    }
    overrides = own | resets
    return Run(overrides, resolve(with_overrides(params, overrides)), allowance.minutes)


@cache
def _fingerprint(folder: Path, labels: tuple[int, ...] | None) -> str | None:
    """None in a clone without the scans, whose records stand as they are."""
    has_scans = folder.is_dir() and any(files_under(folder))
    return audit_folder(folder, labels).fingerprint if has_scans else None


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

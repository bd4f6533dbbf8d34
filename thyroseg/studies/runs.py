"""From a study and a budget to the runs that it takes, and where each one's record lies."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from thyroseg.common.own_code import own_module
from thyroseg.common.paths import BUNDLE, STUDY_EXAMPLES, STUDY_RECORDS
from thyroseg.common.stage_code import list_code
from thyroseg.common.yaml_files import read_yaml
from thyroseg.evaluation.record import RunRecord
from thyroseg.ingest.manifest import read_manifest
from thyroseg.scans.listing import list_files
from thyroseg.settings.changes import DEFAULT_PARAMS
from thyroseg.settings.fetch import Choices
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
    minutes: float | None
    """Known only under a budget."""
    exports: bool = False

    @cached_property
    def name(self) -> str:
        """Studies that ask for the same settings share the name, and so the run."""
        # Without defaults, a setting added in a later release leaves the name as it was.
        content = self.settings.model_dump(
            mode="json", exclude_defaults=True, exclude={"train": {"parallelism"}, "export": True}
        )
        if own_code := self.own_code:
            content["own code"] = own_code
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        return f"{self.settings.train.network.name}-{digest[:10]}"

    @property
    def own_code(self) -> list[str]:
        """The hash and the module of each file in `own/` that it runs."""
        prefix = own_module("")
        named = [
            module for module in self.settings.train.named_modules if module.startswith(prefix)
        ]
        lines = list_code("train", named).splitlines() if named else []
        return [line for line in lines if line.split()[1].startswith(prefix)]

    @property
    def is_finished(self) -> bool:
        return bool(self.record) and (self.bundle_file.exists() or not self.exports)

    @property
    def bundle_file(self) -> Path:
        return self.examples_folder / BUNDLE.name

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
        now = _fingerprint(Path(fetch.path).absolute(), fetch.choices) if fetch.path else None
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
        return ["exp", "run", "--queue", "export" if self.exports else "evaluate", *options]

    @property
    def command(self) -> str:
        """To repeat it in the workspace, from the params.yaml that the study started from."""
        return shlex.join(["dvc", "exp", "run", *as_options(self.own)])


def runs_by_row(study: Study, budget: Budget, params: Params) -> dict[str, list[Run]]:
    """Gives one run for each of a row's folds."""
    budgets, usual = read_budgets(), study.paper_folds if budget == "paper" else ()

    def list_runs(row: RowDefinition) -> list[Run]:
        named = row.folds or study.folds
        # Fold 0 alone goes without saying under a budget.
        choices = [{"data.fold": e} for e in named or usual] if named or any(usual) else [{}]
        return [_run(row, fold, budget, budgets, params) for fold in choices]

    return {row.label: list_runs(row) for row in study.list_rows(budget)}


def _run(
    row: RowDefinition, fold: Overrides, budget: Budget, budgets: Budgets, params: Params
) -> Run:
    if budget == "own":
        own = fold | row.set
        return Run(own, own, resolve(with_overrides(params, own)), minutes=None)
    model = str(row.set.get("model") or read_yaml(DEFAULT_PARAMS)["model"])
    allowance = getattr(budgets, budget).get(model, ModelBudget())
    own = {"model": model} | fold | allowance.set | row.set | getattr(row, budget)
    overrides = with_resets(own, params)
    usual = USUAL_MINUTES if budget == "cpu" else budgets.h100_minutes.get(model, USUAL_MINUTES)
    return Run(
        own, overrides, resolve(with_overrides(params, overrides)), allowance.minutes or usual
    )


@cache
def _fingerprint(folder: Path, choices: Choices) -> str | None:
    """None in a clone without the scans, whose records stand as they are."""
    has_scans = folder.is_dir() and any(list_files(folder))
    return read_manifest(folder, choices).fingerprint if has_scans else None

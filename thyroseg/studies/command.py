"""`thyroseg study` and `thyroseg report`."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.paths import PARAMS, REPORT
from thyroseg.evaluation.contenders import ModelContender
from thyroseg.reports.page import embedded, page_of
from thyroseg.settings.params import Params, read_params
from thyroseg.studies.bundles import copy_bundles
from thyroseg.studies.definition import Budget, default_budget, read_study, study_names
from thyroseg.studies.ensembles import score_ensemble
from thyroseg.studies.execution import as_commands, execute, expected_time, still_to_run
from thyroseg.studies.outputs import Outputs, write_outputs
from thyroseg.studies.reference import score_reference
from thyroseg.studies.results import EnsembleResult, Result, results_of
from thyroseg.studies.runs import runs_by_row

LATEX = REPORT.with_name("tables")


def run_studies(
    names: list[str], named: Budget | None, jobs: int, dry_run: bool, no_run: bool, export: bool
) -> bool:
    """Returns whether every run that it tried succeeded."""
    params, budgets = read_params(PARAMS), {name: named or default_budget(name) for name in names}
    rows = {name: results_of(read_study(name), budgets[name], params) for name in names}
    every_row = [row for own in rows.values() for row in own]
    members = {run.name for row in _list_unscored_ensembles(every_row) for run in row.runs}
    runs = [
        replace(run, exports=export or run.name in members) for row in every_row for run in row.runs
    ]
    pending = [] if no_run else still_to_run(runs)
    if dry_run:
        print(
            *as_commands(runs, pending), f"# {expected_time(pending, budgets.values())}", sep="\n"
        )
        return True
    for model in filter(None, (read_study(name).reference_model for name in names)):
        ModelContender(model)  # It is better refused now than after the runs.
    failed = []
    if pending:
        print(expected_time(pending, budgets.values()), flush=True)
        failed = execute(pending, jobs)
    for name, budget in budgets.items():
        if not no_run:
            results = results_of(study := read_study(name), budget, params)
            score_reference(study, results)
            for row in _list_unscored_ensembles(results):
                score_ensemble(row)
        if outputs := write_outputs(name, budget, params):
            print(outputs.markdown, *outputs.pictures, sep="\n")
        else:
            print(f"{name} has no finished run at the {budget} budget, and so no table")
        for bundle in copy_bundles(name, rows[name]) if export else ():
            print(bundle)
    return not failed


def _list_unscored_ensembles(rows: list[Result]) -> list[EnsembleResult]:
    return [row for row in rows if isinstance(row, EnsembleResult) and row.awaits_scoring]


def write_report(target: Path) -> None:
    """Writes the page, and each study's tables as LaTeX."""
    params = read_params(PARAMS)
    built = {
        (name, budget): outputs
        for budget in get_args(Budget)
        for name in study_names()
        if (budget != "own" or default_budget(name) == "own")
        and not _repeats_gpu(name, budget, params)
        and (outputs := write_outputs(name, budget, params))
    }
    if not built:
        raise UserError("no study has a finished run; start with `thyroseg study NAME`")
    sections = {f"{name}, {budget} budget": _section(e) for (name, budget), e in built.items()}
    texts = {target: page_of(sections)}
    for (name, budget), outputs in built.items():
        texts[LATEX / budget / f"{name}.tex"] = "\n".join(e.as_latex() for e in outputs.tables)
    for path, text in texts.items():
        with atomic_file(path) as partial:
            partial.write_text(text, encoding="utf-8", newline="\n")


def _repeats_gpu(name: str, budget: Budget, params: Params) -> bool:
    """Paper A's studies are the same runs at both full budgets."""
    study = read_study(name)
    return budget == "paper" and runs_by_row(study, budget, params) == runs_by_row(
        study, "gpu", params
    )


def _section(outputs: Outputs) -> str:
    parts = [table.as_html() for table in outputs.tables]
    parts += [embedded(path, title) for path, title in outputs.pictures.items()]
    if outputs.lacking:
        where = "It shows scans, so only the machine that did the runs can draw it."
        parts.append(f'<h3>{outputs.lacking}</h3><p class="note">{where}</p>')
    return "".join(parts)

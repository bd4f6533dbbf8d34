"""`thyroseg study` and `thyroseg report`."""

from thyroseg.config import read_params
from thyroseg.project import PARAMS
from thyroseg.studies.definition import Budget, read_study
from thyroseg.studies.execution import as_commands, execute, expected_time, still_to_run
from thyroseg.studies.runs import runs_by_row


def run_studies(names: list[str], budget: Budget, jobs: int, dry_run: bool, no_run: bool) -> bool:
    """Returns whether every run that it tried succeeded."""
    params = read_params(PARAMS)
    rows = [runs_by_row(read_study(name), budget, params) for name in names]
    runs = [run for study in rows for folds in study.values() for run in folds]
    pending = [] if no_run else still_to_run(runs)
    if dry_run:
        print(*as_commands(pending), f"# {expected_time(pending)}", sep="\n")
        return True
    failed = []
    if pending:
        print(expected_time(pending), flush=True)
        failed = execute(pending, jobs)
    return not failed

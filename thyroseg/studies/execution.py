"""Runs what a study still lacks, and keeps each record as its run ends."""

import shlex
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from dvc.api import DVCFileSystem

from thyroseg.common.atomic import atomic_file, atomic_folder
from thyroseg.common.errors import UserError, print_error
from thyroseg.common.paths import BUNDLE, RECORD
from thyroseg.data.tn3k import copy_lacks_tg3k
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.summary import word_headline
from thyroseg.studies.definition import Budget
from thyroseg.studies.dvc_queue import Queue, State, Task
from thyroseg.studies.examples import copy_examples
from thyroseg.studies.runs import Run

POLL_SECONDS = 2


def still_to_run(runs: Iterable[Run]) -> list[Run]:
    distinct = {run.name: run for run in runs if not run.settings.fetch.lacks_glands}
    pending = [run for run in distinct.values() if not run.is_finished]
    if any(run.needs_tg3k for run in pending) and copy_lacks_tg3k():
        pending = [run for run in pending if not run.needs_tg3k]
    # A run that differs from another in scoring alone goes last, to find the weights in the cache.
    trainings = [run.settings.train for run in pending]
    return sorted(pending, key=lambda run: trainings.index(run.settings.train) < pending.index(run))


def expected_time(runs: list[Run], budgets: Collection[Budget]) -> str:
    if "own" in budgets:
        return f"runs to do: {len(runs)}"
    minutes = sum(run.minutes or 0 for run in runs)
    amount = f"{minutes:.0f} minutes" if minutes < 180 else f"{minutes / 60:,.0f} hours"
    machine = "two CPU cores" if "cpu" in budgets else "an H100"
    return f"runs to do: {len(runs)}, about {amount} on {machine}"


def as_commands(runs: Iterable[Run], pending: list[Run]) -> list[str]:
    """Finished runs are comments, so that a shell can take the whole."""
    finished = dict.fromkeys(f"# finished: {run.command}" for run in runs if run.is_finished)
    queued = [shlex.join(["dvc", *run.arguments]) for run in pending]
    return [*finished, *queued, *(["dvc exp run --run-all"] if pending else [])]


def execute(runs: list[Run], jobs: int) -> list[Run]:
    """Returns those that failed. The queue holds the state, so a stopped call can be repeated."""
    queue, waiting, failed = Queue(jobs), {run.name: run for run in runs}, []
    try:
        _enqueue(queue, runs)
        started: set[str] = set()
        while waiting:
            for name, task in queue.tasks().items():
                if name not in waiting:
                    continue
                if task.state == "queued" and not queue.has_workers():
                    queue.start_workers()
                elif task.state == "running" and name not in started:
                    started.add(name)
                    print(f"{name}: running; `dvc queue logs -f {task.entry.name}`", flush=True)
                elif task.state in ("succeeded", "failed"):
                    failed += _finish(queue, waiting.pop(name), task)
            time.sleep(POLL_SECONDS if waiting else 0)
    except KeyboardInterrupt:
        _withdraw(queue, waiting)
        raise
    return failed


def _enqueue(queue: Queue, runs: list[Run]) -> None:
    modules = {line.split()[1] for run in runs for line in run.own_code}
    for file in sorted(f"{module.replace('.', '/')}.py" for module in modules):
        if Path(file).exists() and not queue.repo.scm.is_tracked(str(Path(file).absolute())):
            raise UserError(f"a queued run sees only what git tracks; run `git add {file}`")
    left_over = queue.tasks()
    for run in runs:
        task = left_over.get(run.name)
        if task and task.state == "failed":
            queue.forget(task)
        if not task or task.state == "failed":
            queue.put(run)


def _finish(queue: Queue, run: Run, task: Task) -> list[Run]:
    if task.revision is None:
        print_error(f"{run.name} failed: {queue.cause_of_failure(task)}")
        run.failure_file.parent.mkdir(parents=True, exist_ok=True)
        run.failure_file.touch()
        return [run]
    record = _collect(run, task.revision)
    queue.forget(task)
    headline = word_headline(record.scores["val"].metrics)
    print(f"{run.name}: validation {headline}, in {run.record_file}", flush=True)
    return []


def _collect(run: Run, revision: str) -> RunRecord:
    experiment = DVCFileSystem(rev=revision)
    content = experiment.read_bytes(f"/{RECORD.as_posix()}")
    record = RunRecord.model_validate_json(content)
    with atomic_folder(run.examples_folder) as folder:
        if "test" in record.scores:
            copy_examples(experiment, record, folder)
        if run.exports:
            (folder / BUNDLE.name).write_bytes(experiment.read_bytes(f"/{BUNDLE.as_posix()}"))
    with atomic_file(run.record_file) as partial:
        partial.write_bytes(content)
    run.failure_file.unlink(missing_ok=True)
    return record


def _withdraw(queue: Queue, waiting: dict[str, Run]) -> None:
    """The workers outlive this process, and would go on through the queue.

    It waits for them, or the next call would take a run that is still stopping for a failure.
    """

    def ours(state: State) -> list[Task]:
        tasks = queue.tasks().items()
        return [task for name, task in tasks if name in waiting and task.state == state]

    for task in ours("queued"):
        queue.forget(task)
    interrupted = set()
    while running := ours("running"):
        for task in running:
            if task.entry.name not in interrupted and queue.interrupt(task):
                interrupted.add(task.entry.name)
        time.sleep(POLL_SECONDS)

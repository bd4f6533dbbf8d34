"""DVC's experiment queue. Its commands hide failures and stale entries, so this asks its API."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.experiments.queue.remove import remove_tasks

from thyroseg.common.dvc_command import DVC, dvc_environment, experiment_name
from thyroseg.common.errors import UserError
from thyroseg.studies.runs import Run

State = Literal["queued", "running", "succeeded", "failed"]


@dataclass(frozen=True)
class Task:
    entry: Any
    state: State
    revision: str | None = None


class Queue:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        try:
            self.repo = Repo()
        except DvcException as error:
            raise UserError(f"{error}; `thyroseg init DIR` starts a project") from None
        self.root = Path(self.repo.root_dir).resolve()
        self.queue = self.repo.experiments.celery_queue

    def put(self, run: Run) -> None:
        self._dvc(*run.arguments, "--name", experiment_name(run.name))

    def tasks(self) -> dict[str, Task]:
        """By run name. Read in the order that tasks move, so that none slips between two lists."""
        has_workers = self.has_workers()
        tasks = [Task(entry, "queued") for entry in self.queue.iter_queued()]
        tasks += [
            Task(entry, "running" if has_workers or self.has_workers() else "failed")
            for entry in self.queue.iter_active()
        ]
        for entry, result in self.queue.iter_done():
            revision = result and result.ref_info and self.repo.scm.get_ref(str(result.ref_info))
            tasks.append(Task(entry, "succeeded", revision) if revision else Task(entry, "failed"))
        return {str(task.entry.name).rpartition("-")[0]: task for task in tasks}

    def has_workers(self) -> bool:
        """DVC's own check is a broadcast, which a busy worker answers too late."""
        for process in psutil.process_iter(["cmdline", "cwd"]):
            command, folder = process.info["cmdline"] or (), process.info["cwd"]
            if "queue-worker" in command and folder and Path(folder).resolve() == self.root:
                return True
        return False

    def start_workers(self) -> None:
        self._dvc("queue", "start", "--jobs", str(self.jobs))

    def forget(self, task: Task) -> None:
        """A finished experiment stays, for `dvc exp show` and `dvc exp apply`."""
        remove_tasks(self.queue, [task.entry])

    def interrupt(self, task: Task) -> bool:
        """False while its worker has yet to start it, or is tidying up after it."""
        with suppress(ProcessLookupError):
            self.queue.proc.interrupt(task.entry.stash_rev)
            return True
        return False

    def cause_of_failure(self, task: Task) -> str:
        command = [*DVC, "queue", "logs", task.entry.stash_rev]
        log = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        lines = log.splitlines()
        ours = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
        return (ours or [line for line in lines if line.strip()] or ["it left no log"])[-1]

    def _dvc(self, *arguments: str) -> None:
        environment = dvc_environment()
        if self.jobs > 1:
            threads = max(1, (os.process_cpu_count() or 1) // self.jobs)
            environment.setdefault("OMP_NUM_THREADS", str(threads))
        result = subprocess.run(
            [*DVC, *arguments],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE if arguments[0] == "exp" else subprocess.DEVNULL,
            text=True,
        )
        if result.returncode:
            cause = " ".join((result.stderr or "").split())
            raise UserError(f"`dvc {' '.join(arguments)}` failed. {cause}")

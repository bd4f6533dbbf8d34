"""A folder under review: its files, the thread that predicts ahead, and the place to go on from."""

import os
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from fastapi import HTTPException

from thyroseg.common.errors import UserError, print_error
from thyroseg.common.journal import Session
from thyroseg.common.spreadsheets import pad_lines
from thyroseg.inference.arguments import parse_spacing_field
from thyroseg.inference.lesions import LESION_COLUMNS
from thyroseg.inference.rows import COLUMNS
from thyroseg.outputs.batch import find_inputs
from thyroseg.outputs.file_outputs import Request
from thyroseg.outputs.naming import Job, name_jobs
from thyroseg.outputs.results_folder import OutputFolder, open_results
from thyroseg.scans.frame import Spacing
from thyroseg.web.answer import Json
from thyroseg.web.edits import ALWAYS_SAFE, Edit, Models, apply_edit
from thyroseg.web.folder_file import FolderFile
from thyroseg.web.views import describe_review

SECONDS_BETWEEN_TABLES = 1
# A still is outlined within this time. For a clip, the page shows the progress and asks again.
SECONDS_TO_WAIT = 0.5
# Someone who runs down a list of clips must not start them all.
MOST_AT_ONCE = 3


class Workstation:
    """Safe to share between threads."""

    def __init__(
        self,
        jobs: list[Job],
        results: OutputFolder,
        session: Session,
        models: Models,
        formats: Collection[str],
    ) -> None:
        self.results, self.session, self.models, self.formats = results, session, models, formats
        self.files = [FolderFile(job, Path(session.folder), results) for job in jobs]
        for file in self.files:
            if entry := file.entry:
                file.lacks_outputs = not entry.has_outputs(formats)
        paths = [job.source.relative.as_posix() for job in jobs]
        self.current = paths.index(session.current) if session.current in paths else 0
        self.clock, self.is_closing = 0, False
        self._changes = threading.Condition()
        self._threads: set[threading.Thread] = set()

    def get(self, number: int) -> FolderFile:
        if number not in range(len(self.files)):
            raise HTTPException(404, "the folder has no such file")
        return self.files[number]

    def describe(self, since: int) -> Json:
        """Gives the list's lines that have changed since that reading of the clock."""
        clock = self.clock
        news = [
            (n, file) for n, file in enumerate(self.files) if file.changed_at > since or file.stop
        ]
        return {
            "folder": Path(self.session.folder).name,
            "current": self.current,
            "spacing": self.session.spacing,
            "clock": clock,
            "files": {number: file.describe() for number, file in news},
        }

    def view(self, number: int) -> Json | None:
        """Gives a file's outlines, and starts on them if need be. None says that there are none."""
        file = self.get(number)
        with self._changes:
            if len(self._threads) < MOST_AT_ONCE:
                self._start(file)
            self._changes.wait_for(lambda: not file.stop, SECONDS_TO_WAIT)
        if not file.entry or file.stop:
            return None
        with file.lock:
            review = file.read_review()
        return describe_review(review, review.restore_frames(file.job.name))

    def change(self, number: int, revision: int, edit: Edit) -> Json:
        """Applies an edit to the latest review and saves it, so that no tab undoes another's."""
        file = self.get(number)
        with file.lock:
            old = file.read_review()
            if revision != old.revision and not isinstance(edit, ALWAYS_SAFE):
                raise HTTPException(
                    409, "this scan was changed in another tab; look, and try again"
                )
            new = apply_edit(old, edit, file.open_scan(old.layout), self.models)
            frames = file.save(old, new, self.formats)
        self._note_change(file)
        return describe_review(new, frames) | {"was_stale": revision != old.revision}

    def set_spacing(self, text: str) -> list[str]:
        """Sets it for each file that has none of its own, and names any that it could not save."""
        spacing, failed = parse_spacing_field(text), []
        self._update_session(spacing=spacing)
        for file in self.files:
            try:
                self._apply_common_spacing(file)
            except (UserError, OSError) as cause:
                failed.append(f"{file.job.name}: {cause}")
        return failed

    def remember(self, number: int) -> None:
        """Notes the file on the screen, to predict from there and to open there next time."""
        self._update_session(current=self.get(number).job.source.relative.as_posix())
        self.current = number

    def cancel(self, number: int) -> None:
        if stop := self.get(number).stop:
            stop.set()

    def retry(self, number: int) -> None:
        file = self.get(number)
        file.error = ""
        with self._changes:
            self._start(file)

    def list_lines(self) -> tuple[str, str]:
        """Gives the folder's lines of `nodules.csv` and of `lesions.csv`."""
        entries = sorted(self.results.journal.entries.values(), key=lambda entry: entry.place)
        return (
            "".join(pad_lines(entry.lines, COLUMNS) for entry in entries),
            "".join(pad_lines(entry.lesion_lines, LESION_COLUMNS) for entry in entries),
        )

    def predict_ahead(self) -> None:
        """Starts on one file after another from the current one, which leaves the viewer a core."""
        while True:
            with self._changes:
                self._changes.wait_for(lambda: self.is_closing or not self._threads)
                order = chain(self.files[self.current :], self.files[: self.current])
                if self.is_closing or not (file := next((e for e in order if e.is_waiting), None)):
                    return
                self._start(file)

    def keep_tables(self) -> None:
        """Writes the tables anew soon after each change."""
        written = -1
        while not self.is_closing:
            if written != (clock := self.clock):
                # A spreadsheet may hold one open. The journal has the change, and this tries again.
                with suppress(OSError):
                    self.results.update_tables()
                    written = clock
            with self._changes:
                self._changes.wait_for(lambda: self.is_closing, SECONDS_BETWEEN_TABLES)

    def close(self) -> None:
        """Stops the files in hand at their next frame, and waits for them."""
        with self._changes:
            self.is_closing = True
            for number in range(len(self.files)):
                self.cancel(number)
            self._changes.notify_all()
            self._changes.wait_for(lambda: not self._threads)

    def _start(self, file: FolderFile) -> None:
        if file.is_waiting and not self.is_closing:
            file.stop, file.progress = threading.Event(), 0
            self._threads.add(thread := threading.Thread(target=self._predict, args=[file]))
            thread.start()

    def _predict(self, file: FolderFile) -> None:
        assert file.stop
        try:
            with file.lock:
                file.predict(Request(self.models.whole, self._spacing, self.formats), file.stop)
                self._apply_common_spacing(file)  # It may have been set meanwhile.
        except OSError as error:
            print_error(error)
        finally:
            with self._changes:
                file.stop = None
                self._threads.remove(threading.current_thread())
                self._note_change(file)

    @property
    def _spacing(self) -> Spacing | None:
        return Spacing(*self.session.spacing) if self.session.spacing else None

    def _apply_common_spacing(self, file: FolderFile) -> None:
        if not (entry := file.entry):
            return
        with file.lock:
            old = self.results.read_review(file.entry or entry)
            if not old.has_own_spacing and old.spacing != self._spacing:
                file.save(old, old.model_copy(update={"spacing": self._spacing}), self.formats)
                self._note_change(file)

    def _update_session(self, **changes: object) -> None:
        with self._changes:
            self.session = self.session.model_copy(update=changes)
            self.session.save(self.results.root)

    def _note_change(self, file: FolderFile) -> None:
        with self._changes:
            file.changed_at = self.clock + 1
            self.clock += 1
            self._changes.notify_all()


@contextmanager
def open_workstation(
    scans: Path, out: Path, models: Models, formats: Collection[str] = ()
) -> Iterator[Workstation]:
    """Opens a folder and its results, and predicts in the background until the block ends."""
    if not scans.is_dir():
        raise UserError(f"{scans} is not a folder")
    if out.resolve().is_relative_to(folder := scans.resolve()):
        raise UserError(f"--out {out} lies in {scans}, which is only read; choose one outside it")
    inputs = find_inputs([folder])
    with open_results(out, formats, waits=False) as results:
        session = Session.find(out) or Session(folder=str(folder))
        if session.folder != str(folder) and os.path.isdir(session.folder):
            raise UserError(f"{out} is the review of {session.folder}; choose another --out")
        (session := session.model_copy(update={"folder": str(folder)})).save(out)
        jobs = name_jobs(inputs, list(results.journal.entries.values()), results.stems_in_use())
        workstation = Workstation(jobs, results, session, models, formats)
        with ThreadPoolExecutor(2) as background:
            running = [
                background.submit(e) for e in (workstation.predict_ahead, workstation.keep_tables)
            ]
            try:
                yield workstation
            finally:
                workstation.close()
        for task in running:
            task.result()

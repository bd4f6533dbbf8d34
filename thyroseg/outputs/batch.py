"""`thyroseg predict`: files and folders in; masks, overlays and tables out."""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from thyroseg.bundle.model import require_whole_scan_model
from thyroseg.common.errors import UserError, describe_fault, print_error, printable
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.outputs.file_outputs import Corrected, Request, Written, write_file
from thyroseg.outputs.naming import Input, Job, name_jobs
from thyroseg.outputs.results_folder import open_results
from thyroseg.scans.frame import NotAScan
from thyroseg.scans.listing import is_litter, is_output, list_files

MOST_NAMED = 10


@dataclass
class Tally:
    done: int = 0
    failed: int = 0
    refused: int = 0
    """Formats that a file could not give."""
    damaged: int = 0
    """Frames, in files whose other frames were measured."""
    nodules: int = 0
    unmeasured: int = 0
    """Rows without a scan, or with colour over it."""
    passed_over: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """By cause."""

    def lines(self, out: Path) -> list[str]:
        causes = [
            f"passed over, {cause}: {first}" + (f" and {len(more)} more" if more else "")
            for cause, (first, *more) in self.passed_over.items()
        ]
        passed_over = sum(map(len, self.passed_over.values()))
        files = f"files done: {self.done}, failed: {self.failed}"
        files += f", passed over: {passed_over}" if passed_over else ""
        files += f", formats not written: {self.refused}" if self.refused else ""
        files += f", damaged frames: {self.damaged}" if self.damaged else ""
        nodules = f"nodules: {self.nodules}"
        nodules += f", pictures not measured: {self.unmeasured}" if self.unmeasured else ""
        return [*map(printable, causes), f"{files}; {nodules}; in {out}"]


def predict_files(given: Sequence[Path], out: Path, request: Request) -> Tally:
    """Writes each file's results. One that fails is named on standard error, and the rest go on."""
    require_whole_scan_model(request.model)
    inputs, tally = find_inputs(given), Tally()
    request.layouts.require_files(inputs)
    stop = threading.Event()
    with open_results(out, request.formats) as folder:
        jobs = name_jobs(inputs, list(folder.journal.entries.values()), folder.stems_in_use())

        def attempt(job: Job) -> tuple[Path, Written | Exception]:
            try:
                return job.source.path, write_file(job, folder, request, stop)
            except (UserError, OSError) as cause:
                # Its traceback holds the file's frames.
                return job.source.path, cause.with_traceback(None)
            except Exception as fault:
                return job.source.path, UserError(describe_fault(fault))

        # Closing it stops the scans in hand at their next frame: they must not outlive the folder.
        with closing(in_threads(attempt, jobs, stop=stop)) as outcomes:
            for path, outcome in tracked(outcomes, "predicting", len(jobs)):
                _count(path, outcome, tally)
    return tally


def _count(path: Path, outcome: Written | Exception, tally: Tally) -> None:
    if isinstance(outcome, NotAScan | Corrected):
        tally.passed_over[str(outcome)].append(path)
    elif isinstance(outcome, Exception):
        print_error(f"{path}: {outcome}")
        tally.failed += 1
    else:
        tally.done += 1
        tally.nodules += outcome.lesions
        tally.unmeasured += outcome.unmeasured
        tally.refused += len(outcome.refusals)
        tally.damaged += len(outcome.damaged)
        if outcome.damaged:
            print_error(f"{path}: {_name_damaged(outcome.damaged)}; the other frames were measured")
        for refusal in outcome.refusals:
            print_error(f"{path}: {refusal}")


def _name_damaged(frames: list[int]) -> str:
    if len(frames) == 1:
        return f"frame {frames[0]} is damaged"
    more = f" and {len(frames) - MOST_NAMED} more" if len(frames) > MOST_NAMED else ""
    return f"frames {', '.join(map(str, frames[:MOST_NAMED]))}{more} are damaged"


def find_inputs(given: Sequence[Path]) -> list[Input]:
    """Lists the files in these files and folders, without litter or earlier outputs."""
    found: dict[str, Input] = {}
    for top in given:
        if top.is_dir():
            files = [Input(path, path.relative_to(top)) for path in list_files(top)]
        else:  # A shell's wildcard picks up litter too.
            files = [] if is_litter(top.name) else [Input(top, Path(top.name))]
        for each in files:
            found.setdefault(os.path.abspath(each.path), each)
    inputs = [each for each in found.values() if not is_output(each.path)]
    if found and not inputs:
        raise UserError(f"{given[0]} is among the outputs of thyroseg predict; give the scans")
    if not inputs:
        raise UserError(f"no files to read in {', '.join(map(str, given))}")
    if not any(os.path.lexists(each.path) for each in inputs):
        raise UserError(f"{inputs[0].path}: no such file or folder")
    return inputs

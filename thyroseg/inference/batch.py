"""`thyroseg predict`: files and folders in; masks, overlays and a table out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from thyroseg.atomic import atomic_file
from thyroseg.errors import UserError, print_error
from thyroseg.inference.bundle import Bundle
from thyroseg.inference.naming import Job, frame_stem, name_jobs
from thyroseg.inference.output_folder import OutputFolder, mask_name
from thyroseg.inference.prediction import predict_frame
from thyroseg.inference.rows import HEADER, Row, csv_lines, rows_of
from thyroseg.parallel import in_threads
from thyroseg.progress import tracked
from thyroseg.scans.frame import Spacing, UnreadableScan
from thyroseg.scans.listing import files_under, is_litter
from thyroseg.scans.reading import read_frames


@dataclass
class Tally:
    done: int = 0
    failed: int = 0
    nodules: int = 0


def predict_files(
    inputs: Sequence[Path], out: Path, bundle: Bundle, spacing: Spacing | None
) -> Tally:
    """A file that fails is named on standard error, and the rest go on."""
    folder = OutputFolder(out)
    jobs = name_jobs(_find_files(inputs, folder))
    folder.claim()
    tally = Tally()
    outcomes = in_threads(lambda job: _predict_file(job, folder, bundle, spacing), jobs)
    with (
        atomic_file(folder.table) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
    ):
        table.write(HEADER)
        for outcome in tracked(outcomes, "predicting", len(jobs)):
            if isinstance(outcome, UserError):
                print_error(outcome)
                tally.failed += 1
            else:
                table.write(csv_lines(outcome))
                tally.done += 1
                tally.nodules += sum(row["nodule"] != 0 for row in outcome)
    return tally


def _find_files(inputs: Sequence[Path], folder: OutputFolder) -> list[tuple[Path, PurePath]]:
    found: dict[str, tuple[Path, PurePath]] = {}
    for given in inputs:
        if folder.holds(given):
            raise UserError(f"{given} is among the outputs in {folder.root}; choose another --out")
        if given.is_dir():
            files = [(path, path.relative_to(given)) for path in files_under(given)]
        else:  # A shell's wildcard picks up litter too.
            files = [] if is_litter(given.name) else [(given, Path(given.name))]
        for path, relative in files:
            if not folder.holds(path):
                found.setdefault(os.path.abspath(path), (path, relative))
            elif path.is_symlink():
                raise UserError(f"{path} links to an output in {folder.root}; choose another --out")
    if not found:
        raise UserError(f"no files to read in {', '.join(map(str, inputs))}")
    if not any(os.path.lexists(path) for path, _ in found.values()):
        raise UserError(f"{inputs[0]}: no such file or folder")
    return list(found.values())


def _predict_file(
    job: Job, folder: OutputFolder, bundle: Bundle, spacing: Spacing | None
) -> list[Row] | UserError:
    rows, stems = [], [job.stem]
    try:
        if not job.path.is_file():  # Opening a pipe would wait for ever.
            raise UnreadableScan(
                "not a regular file" if job.path.exists() else "no such file or folder"
            )
        with job.path.open("rb") as file:
            for frame in read_frames(file):
                prediction = predict_frame(bundle, frame, spacing)
                stems.append(frame_stem(job.stem, frame))
                folder.write(stems[-1], prediction)
                rows += rows_of(prediction, job.name, mask_name(stems[-1]))
    except (UnreadableScan, OSError) as cause:
        # Neither a cut-off loop's first frames nor an earlier run's mask may pass for a result.
        for stem in stems:
            folder.remove(stem)
        return UserError(f"{job.path}: {cause}")
    return rows

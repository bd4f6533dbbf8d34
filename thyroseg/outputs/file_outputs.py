"""All that is written for one file: pictures, rows, its outlines, and the formats asked for."""

import threading
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError, describe_fault
from thyroseg.common.journal import Entry, hash_bytes, hash_file, read_stamp
from thyroseg.common.spreadsheets import format_csv_lines
from thyroseg.common.threads import in_threads
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.lesions import LESION_COLUMNS, summarise_lesions
from thyroseg.inference.outlines import DAMAGED, FrameOutlines
from thyroseg.inference.outlining import outline_source
from thyroseg.inference.rows import COLUMNS, Row
from thyroseg.outputs.formats import FORMATS, list_outputs
from thyroseg.outputs.formats.coco import list_images
from thyroseg.outputs.formats.subject import NoValidObject, Subject
from thyroseg.outputs.frame_state import FrameState
from thyroseg.outputs.layout_options import LayoutOptions
from thyroseg.outputs.naming import Job
from thyroseg.outputs.pictures import encode_mask, encode_overlay
from thyroseg.outputs.results_folder import OutputFolder, name_mask, name_overlay
from thyroseg.outputs.review import Review, is_a_label
from thyroseg.outputs.summaries import summarise_file
from thyroseg.scans.frame import Spacing
from thyroseg.scans.sources import OpenFile, Stopped, open_scan

Drafts = dict[str, str]
"""The hash of each file that waits to be saved, by its name in the folder."""


class Corrected(UserError):
    """Someone has worked on this scan's earlier results."""


class Request(NamedTuple):
    model: Model
    spacing: Spacing | None = None
    formats: Collection[str] = ()
    layouts: LayoutOptions = LayoutOptions()


class Written(NamedTuple):
    lesions: int
    unmeasured: int
    refusals: list[str]
    """Why a format that was asked for is missing."""
    damaged: list[int]
    """The frames that could not be decoded."""


def write_file(
    job: Job,
    folder: OutputFolder,
    request: Request,
    stop: threading.Event,
    after_frame: Callable[[FrameOutlines], None] = lambda _: None,
) -> Written:
    """Predicts one file and saves its outputs. One that a person has reviewed only gets formats."""
    path, layout = job.source.path, request.layouts.choose(job.source)
    frames: list[FrameOutlines] = []
    drafts: Drafts = {}

    def draft(frame: FramePrediction) -> tuple[FrameOutlines, Drafts]:
        return frame.without_pixels(), _draft_pictures(frame, frame.stem_in(job.stem), folder)

    with open_scan(path) as file:
        require_unedited(job, folder)
        if (entry := folder.journal.entries.get(job.stem)) and entry.is_worked_on:
            if entry.has_outputs(request.formats):
                raise Corrected("as it has been reviewed")
            review = folder.read_review(entry)
            return write_review(
                job, folder, review, review.restore_frames(job.name), request.formats
            )
        source = OpenFile(file, path.name, stop)
        predicted = outline_source(source, request.model, request.spacing, layout)
        for frame, pictures in in_threads(draft, predicted):
            frames.append(frame)
            drafts |= pictures
            after_frame(frame)
        states = tuple(map(FrameState.of, frames))
        review = Review(frames=states, layout=layout, spacing=request.spacing)
        subject = Subject(source, job.name, job.stem, frames, layout)
        return _save(job, folder, review, subject, drafts, request.formats)


def write_review(
    job: Job,
    folder: OutputFolder,
    review: Review,
    frames: list[FrameOutlines],
    formats: Collection[str],
    redrawn: Iterable[FramePrediction] = (),
) -> Written:
    """Saves a file's outputs anew. Only the `redrawn` frames get new pictures."""
    pictures = folder.journal.entries[job.stem].pictures
    stems = [frame.stem_in(job.stem) for frame in frames if frame.has_mask]
    names = (name(stem) for stem in stems for name in (name_mask, name_overlay))
    drafts = {name: pictures[name] for name in names if name in pictures}
    for own in in_threads(lambda e: _draft_pictures(e, e.stem_in(job.stem), folder), redrawn):
        drafts |= own
    with open_scan(job.source.path) as file:
        source = OpenFile(file, job.source.path.name)
        subject = Subject(source, job.name, job.stem, frames, review.layout)
        return _save(job, folder, review, subject, drafts, formats)


def write_failure(job: Job, folder: OutputFolder, model: Model, cause: str) -> None:
    """Gives a file that has no result a row that says why."""
    lines = format_csv_lines([vars(make_failed_row(job.name, model, cause))], COLUMNS)
    folder.save(Entry(job.stem, job.name, job.place, [], "", {}, lines, status="failed"))


def make_failed_row(file: str, model: Model, cause: str) -> Row:
    return Row(file=file, frame=1, model=model.name, note=f"failed: {cause}", status="failed")


def require_unedited(job: Job, folder: OutputFolder) -> None:
    """Refuses to replace outputs that were changed with another program."""
    if folder.was_corrected(job.stem):
        raise Corrected("as one of its earlier outputs has been edited")


def _save(
    job: Job,
    folder: OutputFolder,
    review: Review,
    subject: Subject,
    drafts: Drafts,
    wanted: Collection[str],
) -> Written:
    # Left as they are, an earlier run's formats could disagree with the new masks.
    formats = [kind for kind in FORMATS if kind in (*wanted, *folder.formats_of(job.stem))]
    refusals = {}
    for kind in (kind for kind in formats if kind != "coco"):
        try:
            drafts = drafts | _draft_format(subject, kind, folder)
        except NoValidObject as cause:
            refusals[kind] = f"no {kind} was written: {cause}"
        except UserError, OSError, Stopped:
            raise
        except Exception as fault:  # The masks and rows are sound without it.
            refusals[kind] = f"no {kind} was written: {describe_fault(fault)}"
    masks = {frame: name_mask(frame.stem_in(job.stem)) for frame in subject.frames}
    rows = [row for frame, mask in masks.items() for row in frame.rows_naming(job.name, mask)]
    labels = [frame for frame, mask in masks.items() if is_a_label(frame) and mask in drafts]
    lesions, path = summarise_lesions(rows), job.source.path
    entry = Entry(
        stem=job.stem,
        name=job.name,
        place=job.place,
        aliases=job.source.aliases,
        content=job.content or hash_file(path),
        pictures=drafts,
        lines=format_csv_lines(map(vars, rows), COLUMNS),
        lesion_lines=format_csv_lines((lesion.cells for lesion in lesions), LESION_COLUMNS),
        formats=[kind for kind in formats if kind not in refusals],
        # The folder has one COCO file, which is put together from the journal.
        coco_images=list_images(subject) if "coco" in formats else (),
        path=job.source.relative.as_posix(),
        stamp=read_stamp(path),
        status=review.status,
        is_worked_on=review.is_worked_on,
        labels=[(e.number if e.count > 1 else None, masks[e]) for e in labels],
        summary=summarise_file(review, subject.frames, lesions),
    )
    folder.save(entry, review)
    unmeasured = sum(row.nodule is None for row in rows)
    damaged = [row.frame for row in rows if row.note == DAMAGED]
    return Written(len(lesions), unmeasured, list(refusals.values()), damaged)


def _draft_pictures(frame: FramePrediction, stem: str, folder: OutputFolder) -> Drafts:
    if frame.mask is None:
        return {}
    drafts = {}
    for name, content in (
        (name_mask(stem), encode_mask(frame.mask)),
        (name_overlay(stem), encode_overlay(frame)),
    ):
        folder.name_draft(name).write_bytes(content)
        drafts[name] = hash_bytes(content)
    return drafts


def _draft_format(subject: Subject, kind: str, folder: OutputFolder) -> Drafts:
    drafts = {}
    for output in list_outputs(subject, kind):
        with (path := folder.name_draft(output.name)).open("wb") as file:
            output.write(file)
        drafts[output.name] = hash_file(path)
    return drafts

"""All that `predict` writes for one file: pictures, rows, and the formats that were asked for."""

import threading
from collections.abc import Collection
from typing import NamedTuple

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError, describe_fault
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
from thyroseg.outputs.journal import Entry, hash_bytes, hash_file
from thyroseg.outputs.layout_options import LayoutOptions
from thyroseg.outputs.naming import Job
from thyroseg.outputs.pictures import encode_mask, encode_overlay
from thyroseg.outputs.results_folder import OutputFolder, name_mask, name_overlay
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


def write_file(job: Job, folder: OutputFolder, request: Request, stop: threading.Event) -> Written:
    """Predicts one file, and leaves its outputs as drafts in the results folder."""
    path, layout = job.source.path, request.layouts.choose(job.source)
    # Left as they are, an earlier run's formats could disagree with the new masks.
    formats = [kind for kind in FORMATS if kind in (*request.formats, *folder.formats_of(job.stem))]
    rows: list[Row] = []
    frames: list[FrameOutlines] = []
    drafts: Drafts = {}

    def draft(frame: FramePrediction) -> tuple[FramePrediction, list[Row], Drafts]:
        stem = frame.stem_in(job.stem)
        return (
            frame,
            frame.rows_naming(job.name, name_mask(stem)),
            _draft_pictures(frame, stem, folder),
        )

    with open_scan(path) as file:
        if folder.was_corrected(job.stem):
            raise Corrected("as one of its earlier outputs has been edited")
        source = OpenFile(file, path.name, stop)
        predicted = outline_source(source, request.model, request.spacing, layout)
        for frame, own_rows, pictures in in_threads(draft, predicted):
            rows += own_rows
            drafts |= pictures
            frames += [frame.without_pixels()] if formats else []
        subject, refusals = Subject(source, job.name, job.stem, frames, layout), {}
        for kind in (kind for kind in formats if kind != "coco"):
            try:
                drafts |= _draft_format(subject, kind, folder)
            except NoValidObject as cause:
                refusals[kind] = f"no {kind} was written: {cause}"
            except UserError, OSError, Stopped:
                raise
            except Exception as fault:  # The masks and rows are sound without it.
                refusals[kind] = f"no {kind} was written: {describe_fault(fault)}"
    lesions = summarise_lesions(rows)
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
    )
    folder.save(entry)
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

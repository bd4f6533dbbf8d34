"""One file of a folder under review: predicted once, then changed and saved edit by edit."""

import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.common.journal import Entry, hash_file, read_stamp
from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.file_outputs import (
    Corrected,
    Request,
    require_unedited,
    write_failure,
    write_file,
    write_review,
)
from thyroseg.outputs.formats.subject import Subject
from thyroseg.outputs.naming import Job
from thyroseg.outputs.results_folder import OutputFolder, name_mask
from thyroseg.outputs.review import Review
from thyroseg.scan_area.given_layout import GivenLayout
from thyroseg.scans.frame import NotAScan
from thyroseg.scans.sources import Stopped
from thyroseg.web.answer import Json
from thyroseg.web.edits import Scan
from thyroseg.web.pictures import Picture, encode_frame, read_pictures
from thyroseg.web.replies import word_failure
from thyroseg.web.uploads import zip_formats

# The scan on the screen, the next one and the one before.
FILES_IN_MEMORY = 3


@dataclass(eq=False, slots=True)
class FolderFile:
    job: Job
    scans: Path
    """The folder that was opened, without links in its path."""
    results: OutputFolder
    lock: threading.RLock = field(default_factory=threading.RLock)
    stop: threading.Event | None = None
    """It is there while the file is being predicted."""
    progress: float = 0
    error: str = ""
    is_a_scan: bool = True
    changed_at: int = 0
    lacks_outputs: bool = False
    """Whether it has a result, but not its rows or a format that is wanted."""

    @property
    def entry(self) -> Entry | None:
        """Its result, once it has one that can be reviewed."""
        entry = self.results.journal.entries.get(self.job.stem)
        return entry if entry and entry.review else None

    @property
    def is_waiting(self) -> bool:
        is_done = self.entry and not self.lacks_outputs
        return self.is_a_scan and not (is_done or self.error or self.stop)

    @property
    def path(self) -> Path:
        self._require_same_file()
        return self.job.source.path

    def describe(self) -> Json:
        """Gives its line in the viewer's list."""
        entry = self.entry
        state = "failed" if self.error else "working" if self.stop else "waiting"
        return {
            "name": self.job.name,
            "stem": self.job.stem,
            "is_a_scan": self.is_a_scan,
            "status": entry.status if entry else state,
            "progress": self.progress,
            "error": self.error,
            "summary": entry and entry.summary,
        }

    def predict(self, request: Request, stop: threading.Event) -> None:
        """Outlines it, or writes the outputs that it lacks, or notes why that failed."""

        def note_progress(frame: FrameOutlines) -> None:
            self.progress = frame.number / frame.count

        try:
            self._require_same_file()
            if self.entry:
                self.save(review := self.read_review(), review, request.formats)
            else:
                write_file(self.job, self.results, request, stop, note_progress)
            self.lacks_outputs = False
        except NotAScan:
            self.is_a_scan = False
        except Stopped:
            self.error = "it was cancelled"
        except Corrected as cause:
            self.error = f"it is left alone, {cause}"
        except Exception as error:
            self.error = word_failure(error)
            if self.job.stem not in self.results.journal.entries:
                write_failure(self.job, self.results, request.model, self.error)

    def read_review(self) -> Review:
        """Reads its saved outlines, unless another program has changed the masks since."""
        if not (entry := self.entry):
            raise UserError(self.error or "it has not been outlined yet")
        require_unedited(self.job, self.results)
        return self.results.read_review(entry)

    def open_scan(self, layout: GivenLayout) -> Scan:
        return Scan(lambda: self.path, lambda: self._read_pictures(layout))

    def save(self, old: Review, new: Review, formats: Collection[str]) -> list[FrameOutlines]:
        """Writes what differs between two reviews, and gives the new one's frames."""
        assert self.entry
        self._require_same_file()
        frames, saved = new.restore_frames(self.job.name), self.entry.pictures
        states = zip(frames, old.frames, new.frames, strict=True)
        changed = [
            frame
            for frame, was, now in states
            if (was, old.layout) != (now, new.layout)
            or (frame.has_mask and name_mask(frame.stem_in(self.job.stem)) not in saved)
        ]
        pictures = self._read_pictures(new.layout) if changed else []
        redrawn = (_add_pixels(frame, pictures[frame.number - 1]) for frame in changed)
        job = self.job._replace(content=self.entry.content)
        write_review(job, self.results, new, frames, formats, redrawn)
        return frames

    def encode(self, number: int) -> bytes:
        """Gives one frame's own pixels as a PNG."""
        with self.lock:  # A clip's frames are asked for side by side, and it is decoded once.
            pictures = self._read_pictures(GivenLayout())
        if not 1 <= number <= len(pictures):
            raise UserError(f"the scan has frames 1 to {len(pictures)}")
        return encode_frame(pictures[number - 1].frame)

    def export(self, kind: str) -> bytes:
        """Gives its outlines in another tool's format, as a zip."""
        with self.lock:
            review, name = self.read_review(), self.job.name
        subject = Subject(
            self.path, name, self.job.stem, review.restore_frames(name), review.layout
        )
        return zip_formats(subject, [kind])

    def _require_same_file(self) -> None:
        """Checks it at each use, since a file may be replaced while the server runs."""
        path, entry = self.job.source.path, self.entry
        if not path.resolve().is_relative_to(self.scans):
            raise UserError("it is a link that leads out of the folder")
        if entry and entry.stamp != read_stamp(path) and entry.content != hash_file(path):
            raise UserError("it has changed since it was outlined; start the server again")

    def _read_pictures(self, layout: GivenLayout) -> list[Picture]:
        return _read_cached(self.path, read_stamp(self.job.source.path), layout)


@lru_cache(FILES_IN_MEMORY)
def _read_cached(path: Path, _stamp: str, layout: GivenLayout) -> list[Picture]:
    return read_pictures(path, layout)


def _add_pixels(frame: FrameOutlines, picture: Picture) -> FramePrediction:
    own = {name: getattr(frame, name) for name in FrameOutlines.__dataclass_fields__}
    return FramePrediction(**own, grey=picture.frame.grey, areas=picture.areas)

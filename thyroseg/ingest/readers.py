"""Chooses the reader for a label file, and names the file in whatever goes wrong with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import MASKS, SIZES_DIFFER, UNREADABLE
from thyroseg.ingest.formats.pictures import PictureMask
from thyroseg.ingest.formats.region import (
    Marks,
    NoNodule,
    OtherLength,
    OtherSize,
    Reader,
    damage_as_one_error,
    require_one_frame,
)
from thyroseg.ingest.formats.shape_files import read_labelme, read_voc, read_yolo
from thyroseg.ingest.pairs import LabelFile, Pair
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.reading import holds_voxels, read_frames, read_head
from thyroseg.settings.fetch import Labels


class BadPair(UserError):
    """A scan and its labels cannot be used. It has a line for each cause."""

    def __init__(self, kind: str, *lines: str) -> None:
        super().__init__(*lines[:1])
        self.kind, self.lines = kind, lines


def open_labels(root: Path, pair: Pair, file: LabelFile, chosen: Labels | None) -> Reader:
    """Gives the reader for one of a scan's label files."""
    if file.entry:
        listed, picture = file.entry
        return partial(listed.read, picture, file.frame)
    path, scan = root / file.path, root / pair.image
    _require_a_file(path)
    if file.is_dicom_seg:  # pydicom and nibabel are slow to import.
        from thyroseg.ingest.formats.dicom_seg import Segmentation

        return Segmentation(path, scan).read
    of_shapes: dict[str, Callable[[Frame], Marks]] = {
        ".json": partial(read_labelme, path),
        ".xml": partial(read_voc, path),
        ".txt": partial(read_yolo, path, pair.legend.classes),
    }
    if read := of_shapes.get(path.suffix.lower()):
        return partial(_read_one_picture, read, file.frame)
    if _holds_voxels(path):
        from thyroseg.ingest.formats.label_maps import LabelMap

        return LabelMap(
            path, file.frame, pair.legend.names, scan if _holds_voxels(scan) else None
        ).read
    values = [each for each in chosen or () if isinstance(each, int)]
    return PictureMask(partial(read_file, path), file.frame, pair.legend, values).read


def read_file(path: Path, as_mask: bool = False) -> Iterator[Frame]:
    """Yields a file's frames. Its errors give the cause alone."""
    _require_a_file(path)
    try:
        with path.open("rb") as file:
            yield from read_frames(file, as_mask, path.name)
    except OSError as error:
        raise UnreadableScan(error.strerror) from None


@contextmanager
def blaming(file: LabelFile, pair: Pair, frame: Frame) -> Iterator[None]:
    """Turns a failure to read or to draw that frame's labels into a `BadPair`."""
    name = f"{file.path}, for {pair.image}" if file.entry else file.path
    try:
        with damage_as_one_error():
            yield
    except OtherSize as theirs:
        line = f"{pair.image} is {OtherSize(*frame.grey.shape)}, but {file.path} is {theirs}"
        raise BadPair(SIZES_DIFFER, line) from None
    except OtherLength as theirs:
        raise BadPair(
            SIZES_DIFFER,
            f"frames: {frame.count} in {pair.image}, {theirs} in {file.path}; "
            "name a single frame's mask like scan_frame0003.png",
        ) from None
    except UnreadableScan as cause:
        kind = MASKS if isinstance(cause, NoNodule) else UNREADABLE
        raise BadPair(kind, f"{name}: {cause}") from None


class FrameLabels:
    """Reads a scan file's labels, frame after frame, from whichever of its files has each."""

    def __init__(self, root: Path, pair: Pair, chosen: Labels | None) -> None:
        self.pair, self._open = pair, partial(open_labels, root, pair, chosen=chosen)
        self.unread = {label.frame: label for label in pair.labels}
        """The files for single frames that have not come yet."""
        self._whole = self.unread.pop(None, None)
        self._reader: Reader | None = None

    def read(self, frame: Frame) -> tuple[LabelFile, Marks] | None:
        """Gives None where no file speaks of the frame."""
        if not (file := self._whole or self.unread.pop(frame.number, None)):
            return None
        with blaming(file, self.pair, frame):
            if not (self._whole and self._reader):
                self._reader = self._open(file)
            marks = self._reader(frame)
        return None if marks is None else (file, marks)

    def list_unreadable(self) -> Iterator[str]:
        """Tries to open each file, so that one audit names it even where its scan fails too."""
        for file in self.pair.labels:
            try:
                with damage_as_one_error():
                    self._open(file)
            except UnreadableScan as cause:
                yield f"{file.path}: {cause}"


def _read_one_picture(read: Callable[[Frame], Marks], only: int | None, frame: Frame) -> Marks:
    require_one_frame(frame, only)
    return read(frame)


def _holds_voxels(path: Path) -> bool:
    with path.open("rb") as file:
        return holds_voxels(read_head(file), path.name)


def _require_a_file(path: Path) -> None:
    if not path.is_file():
        raise UnreadableScan("not a regular file, or a broken link")

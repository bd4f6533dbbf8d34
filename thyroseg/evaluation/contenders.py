"""What `thyroseg evaluate` can score: a model, or a folder of masks that something else made."""

import threading
from collections import defaultdict
from os.path import basename, dirname
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from thyroseg.bundle.archive import SHIPPED
from thyroseg.bundle.model import load_model, require_whole_scan_model
from thyroseg.common.errors import UserError
from thyroseg.common.journal import JOURNAL
from thyroseg.ingest.drawing import draw_nodules
from thyroseg.ingest.formats.legends import Legends
from thyroseg.ingest.formats.region import Label, Marks, fold
from thyroseg.ingest.inventory import Kind, take_inventory
from thyroseg.ingest.manifest import Manifest
from thyroseg.ingest.names import (
    FRAME_SUFFIX,
    IMAGE_AFFIX,
    Entry,
    count_shared,
    read_entry,
    read_folders,
)
from thyroseg.ingest.pairs import LabelFile, Pair, do_overlap
from thyroseg.ingest.readers import FrameLabels, blaming
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.scan_area.cropping import fill_boxes
from thyroseg.scans.frame import Frame
from thyroseg.scans.listing import drop_extension
from thyroseg.settings.fetch import Labels

INCLUDE = "--include-trained"


class Outline(NamedTuple):
    mask: np.ndarray
    agreement: float | None = None


class Contender(Protocol):
    name: str
    trained_on: bytes

    def outline(self, scan: Scan, pixels: Pixels) -> Outline:
        """Gives its mask for that scan."""


class ModelContender:
    def __init__(self, given: str, include_trained: bool = False) -> None:
        self.model = require_whole_scan_model(load_model(given))
        self.name = self.model.name
        dataset = str(self.model.description.training_data.get("dataset"))
        saw_real_scans = "tn3k" in dataset or "folder" in dataset
        if self.model.trained_on is None and saw_real_scans and not include_trained:
            raise UserError(
                f"{self.name} does not list the scans that it trained on; if none is in this "
                f"folder, add {INCLUDE} to `thyroseg evaluate`"
            )
        self.trained_on = b"" if include_trained else self.model.trained_on or b""

    def outline(self, scan: Scan, pixels: Pixels) -> Outline:
        """Runs the model on the scan's pane."""
        found = self.model.map(pixels.frame.grey, pixels.area.box)
        return Outline(self.model.cut(found).mask, found.agreement)


class MaskFolder:
    """Its masks are named after the scans. They may have any shape: a bad one scores badly."""

    trained_on = b""

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self.root = (folder / "masks" if (folder / JOURNAL).exists() else folder).absolute()
        self._pairs: dict[Pair, Pair] = {}
        self._chosen: Labels | None = None
        self._not_nodules: set[int | str | None] = set()
        self._in_hand = threading.local()

    def pair_with(self, manifest: Manifest, scans: list[Scan]) -> None:
        """Finds each scan's masks, and refuses to go on without one."""
        files = take_inventory(self.root)
        paths, legends = (
            files[Kind.BY_NAME] + files[Kind.LABELME],
            Legends(self.root, files[Kind.DOCUMENT]),
        )
        folders = read_folders(paths, shared=0)
        by_stem: dict[str, list[tuple[int | None, Entry]]] = defaultdict(list)
        entries = [read_entry(path, folders[dirname(path)]) for path in paths]
        # A second reader's folder may hold the scans too. A program's holds masks alone.
        for entry in [each for each in entries if each.is_mask] or entries:
            by_stem[IMAGE_AFFIX.sub("", entry.stem)].append((None, entry))
            if numbered := FRAME_SUFFIX.search(entry.stem):
                stem = IMAGE_AFFIX.sub("", entry.stem[: numbered.start()])
                by_stem[stem].append((int(numbered[1]), entry))
        owners: dict[str, Pair] = {}
        for pair in dict.fromkeys(scan.pair for scan in scans):
            own = self._choose_files(pair, by_stem)
            if (other := owners.setdefault(own[0].path, pair)) is not pair:
                raise UserError(f"{own[0].path} could be the mask of {other.image} or {pair.image}")
            legend = legends.find(Path(own[0].path).relative_to(self.root).as_posix())
            self._pairs[pair] = Pair(
                str(manifest.root.absolute() / pair.image), own, None, (), "", legend
            )
        self._chosen = chosen = manifest.choices.labels
        held = {label for row in manifest.rows for label in row.labels}
        others = [label for label in held if chosen and not label.is_among(chosen)]
        self._not_nodules = {key for e in others for key in (e.kind, e.value)} - {None}

    def outline(self, scan: Scan, pixels: Pixels) -> Outline:
        """Reads the mask of the scan's frame, and keeps the part in its pane."""
        pair, frame = self._pairs[scan.pair], pixels.frame
        if not (found := self._read(pair, frame)):
            raise UserError(f"{self.name} has no mask for {scan.name}")
        file, marks = found
        with blaming(file, pair, frame):
            mask = draw_nodules(
                marks, self._choose_labels(marks.labels, file), frame.grey.shape
            ).marked
        return Outline(mask & fill_boxes([pixels.area.box], mask.shape) if scan.pane else mask)

    def _choose_files(
        self, pair: Pair, by_stem: dict[str, list[tuple[int | None, Entry]]]
    ) -> tuple[LabelFile, ...]:
        """Takes the files of the scan's name whose folders are most like its own."""
        stems = pair.stem, drop_extension(fold(basename(pair.image)))
        named = next(filter(None, (by_stem.get(IMAGE_AFFIX.sub("", stem)) for stem in stems)), [])

        def rank(entry: Entry) -> tuple[int, bool]:
            return count_shared(
                entry.folder.place[::-1], pair.place[::-1]
            ), entry.folder.split == pair.split

        if not named:
            raise UserError(f"{self.name} has no mask for {pair.image}; --split scores fewer scans")
        best = max(rank(entry) for _, entry in named)
        own = tuple(LabelFile(n, str(self.root / e.path)) for n, e in named if rank(e) == best)
        if do_overlap(own):
            raise UserError(f"both {own[0].path} and {own[1].path} could be for {pair.image}")
        return own

    def _choose_labels(self, held: tuple[Label, ...], file: LabelFile) -> Labels | None:
        """Takes a mask's only label for the nodule, unless the team uses it for another thing."""
        keys = {label.kind or label.value for label in held}
        if len(keys) > 1 and not self._chosen:
            raise UserError(f"{file.path} holds several labels; name the nodule's with --label")
        return self._chosen if len(keys) > 1 or keys & self._not_nodules else None

    def _read(self, pair: Pair, frame: Frame) -> tuple[LabelFile, Marks] | None:
        """Reads on through the file that this thread has open. Two panes share one reading."""
        last = self._in_hand
        if getattr(last, "pair", None) is not pair or frame.number < last.number:
            last.pair, last.number = pair, 0
            last.labels = FrameLabels(self.root, pair, self._chosen)
        if frame.number != last.number:
            last.number, last.found = frame.number, last.labels.read(frame)
        return last.found


def load_contender(given: str, include_trained: bool) -> Contender:
    """Takes a shipped model's name, a bundle's path or a folder."""
    is_folder = given not in SHIPPED and Path(given).is_dir()
    return MaskFolder(Path(given)) if is_folder else ModelContender(given, include_trained)

"""Scans without a nodule, which a recipe mixes in so that its model learns to find none."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources.abc import Traversable
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from thyroseg.common.errors import UserError
from thyroseg.data.raw import HEALTHY, HELD_OUT_HEALTHY, Sample, numbered_sample, write_raw_index
from thyroseg.scan_area.colour import find_overlaid_panes
from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan
from thyroseg.scans.listing import list_files
from thyroseg.scans.reading import read_frames

HELD_OUT_FOLDERS = {"val", "valid", "validation", "test"}


class HealthyScans(NamedTuple):
    to_train_on: Iterable[Frame]
    held_out: Iterable[Frame]
    """To count false alarms on."""
    credit: str


def own_healthy_folder() -> Path | None:
    if not (given := os.environ.get("HEALTHY_PATH")):
        return None
    if not (folder := Path(given).expanduser()).is_dir():
        raise UserError(f"HEALTHY_PATH={given} is not a folder; give an absolute path")
    return folder


def fetch_healthy_folder(raw: Path, folder: Path, trains: bool) -> None:
    """Stores the scans of HEALTHY_PATH. Those in a folder named val or test are held out."""

    def is_held_out(file: Path) -> bool:
        parts = (folder.name, *file.relative_to(folder).parts)
        return any(part.lower() in HELD_OUT_FOLDERS for part in parts)

    files = list(list_files(folder))
    kept, held_out = filterfalse(is_held_out, files), filter(is_held_out, files)
    credit = "the scans in HEALTHY_PATH"
    store_healthy(raw, HealthyScans(frames_in(kept), frames_in(held_out), credit), trains)
    if trains and not (raw / HEALTHY).exists():
        raise UserError("HEALTHY_PATH holds no scan to train on, outside folders named val or test")


def store_healthy(raw: Path, scans: HealthyScans, trains: bool) -> None:
    """Stores the held-out scans for any recipe, and the others for one that trains on them."""
    _write(raw / HELD_OUT_HEALTHY, scans.held_out, scans.credit)
    if trains:
        _write(raw / HEALTHY, scans.to_train_on, scans.credit)


def frames_in(files: Iterable[Traversable]) -> Iterator[Frame]:
    for each in files:
        try:
            with each.open("rb") as file:
                yield from read_frames(file, name=each.name)  # type: ignore[arg-type]
        except NotAScan:
            continue
        except UnreadableScan as cause:
            raise UserError(f"{each}: {cause}") from None


def _write(folder: Path, frames: Iterable[Frame], credit: str) -> None:
    """Writes a sample for each pane, with its tissue alone. Without any, it makes no folder."""
    samples: list[Sample] = []
    for frame in frames:
        areas = find_panes(frame.grey, frame.views)
        for area, is_overlaid in zip(areas, find_overlaid_panes(frame, areas), strict=True):
            if is_overlaid:
                continue
            sample = replace(numbered_sample("trainval", len(samples), ".png"), box=area.box)
            tissue = keep_tissue_alone(frame.grey, [area])
            for kind, pixels in (("images", tissue), ("masks", np.zeros_like(tissue))):
                (folder / kind).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(folder / kind / sample.file, compress_level=1)
            samples.append(sample)
    if samples:
        write_raw_index(folder, "healthy", credit, samples)

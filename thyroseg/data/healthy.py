"""Scans without a nodule, which a recipe mixes in so that its model learns to find none."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
from PIL import Image

from thyroseg.common.errors import UserError
from thyroseg.data.raw import HEALTHY, Sample, numbered_sample, write_raw_index
from thyroseg.scan_area.colour import find_overlaid_panes
from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan
from thyroseg.scans.listing import list_files
from thyroseg.scans.reading import read_frames

HELD_OUT = {"val", "valid", "validation", "test"}


def own_healthy_folder() -> Path | None:
    if not (given := os.environ.get("HEALTHY_PATH")):
        return None
    if not (folder := Path(given).expanduser()).is_dir():
        raise UserError(f"HEALTHY_PATH={given} is not a folder; give an absolute path")
    return folder


def fetch_healthy_folder(raw: Path, folder: Path) -> None:
    files = [
        file
        for file in list_files(folder)
        if not HELD_OUT & {part.lower() for part in (folder.name, *file.relative_to(folder).parts)}
    ]
    write_healthy(raw, frames_in(files), "the scans in HEALTHY_PATH")


def frames_in(files: Iterable[Traversable]) -> Iterator[Frame]:
    for each in files:
        try:
            with each.open("rb") as file:
                yield from read_frames(file, name=each.name)  # type: ignore[arg-type]
        except NotAScan:
            continue
        except UnreadableScan as cause:
            raise UserError(f"{each}: {cause}") from None


def write_healthy(raw: Path, frames: Iterable[Frame], credit: str) -> None:
    """As with a user's own scans, each pane is a sample, and only its tissue is kept."""
    folder = raw / HEALTHY
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    samples: list[Sample] = []
    for frame in frames:
        areas = find_panes(frame.grey, frame.views)
        for area, is_overlaid in zip(areas, find_overlaid_panes(frame, areas), strict=True):
            if is_overlaid:
                continue
            sample = replace(numbered_sample("trainval", len(samples), ".png"), box=area.box)
            tissue = keep_tissue_alone(frame.grey, [area])
            for kind, pixels in (("images", tissue), ("masks", np.zeros_like(tissue))):
                Image.fromarray(pixels).save(folder / kind / sample.file, compress_level=1)
            samples.append(sample)
    if not samples:
        raise UserError("HEALTHY_PATH holds no scan to train on, outside folders named val or test")
    write_raw_index(folder, "healthy", credit, samples)

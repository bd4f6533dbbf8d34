"""The layout that every source writes and every later stage reads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import TypeAdapter

from thyroseg.common.frozen import Frozen
from thyroseg.scans.box import Box
from thyroseg.scans.frame import Spacing
from thyroseg.scans.labels import cut_at_half
from thyroseg.scans.reading import read_still
from thyroseg.settings.fetch import FOLDS

RAW_INDEX = "manifest.json"
# Further data sets inside the first, in the same layout. Their masks are of the gland, or empty.
GLANDS, HEALTHY, HELD_OUT_HEALTHY = "glands", "healthy", "held-out-healthy"


@dataclass(frozen=True, slots=True)
class Sample:
    """Not a pydantic model, which would take five times the memory for each scan."""

    id: str
    split: Literal["trainval", "test"]
    fold: int | None
    """The fold that validates on it; None in the test split, and for a scan that only trains."""
    file: str
    """Its name in both `images/` and `masks/`."""
    box: Box | None = None
    """Its scan area, where the frame around it was blanked, as a second search could differ."""
    peak_mask: bool = False
    """Only its mask's brightest value is nodule, which leaves out most of a JPEG's edge."""
    group: str | None = None
    """The id of the first scan of its patient, where the patient has several."""
    spacing: Spacing | None = None
    boxes: tuple[Box, ...] = ()
    """The user's own, where its mask is model-labelled. That mask trains, and is never scored."""

    def image(self, raw: Path) -> np.ndarray:
        return read_still(raw / "images" / self.file)

    def image_and_mask(self, raw: Path) -> tuple[np.ndarray, np.ndarray]:
        return self.image(raw), true_mask(raw / "masks" / self.file, self.peak_mask)


def true_mask(file: Path, at_peak: bool) -> np.ndarray:
    levels = read_still(file)
    return levels >= max(levels.max(), 1) if at_peak else cut_at_half(levels)


class RawIndex(Frozen):
    dataset: str
    credit: str
    fingerprint: str
    samples: tuple[Sample, ...]

    def as_bytes(self, indent: int | None = 2) -> bytes:
        """Leaves out the defaults, which would be half of the text and of the memory to read it."""
        return self.model_dump_json(indent=indent, exclude_defaults=True).encode() + b"\n"


def numbered_sample(split: Literal["trainval", "test"], index: int, extension: str) -> Sample:
    """Folds go by position, which is TN3K's official rule."""
    name = f"{split}-{index:04d}"
    fold = index % FOLDS if split == "trainval" else None
    return Sample(id=name, split=split, fold=fold, file=name + extension)


def write_raw_index(
    raw: Path, dataset: str, credit: str, samples: list[Sample], fingerprint: str | None = None
) -> RawIndex:
    """Lists the samples, whose files have been written."""
    fingerprint = fingerprint or _fingerprint_of_files(raw, samples)
    manifest = RawIndex(
        dataset=dataset, credit=credit, fingerprint=fingerprint, samples=tuple(samples)
    )
    manifest.write(raw / RAW_INDEX, indent=None)
    return manifest


def _fingerprint_of_files(raw: Path, samples: list[Sample]) -> str:
    digest, adapter = hashlib.sha256(), TypeAdapter(Sample)
    for sample in samples:
        digest.update(adapter.dump_json(sample, exclude_defaults=True))
        for kind in ("images", "masks"):
            digest.update((raw / kind / sample.file).read_bytes())
    return digest.hexdigest()


def read_raw_index(raw: Path) -> RawIndex:
    """Reads the list of the samples that `fetch` wrote."""
    return RawIndex.read(raw / RAW_INDEX)

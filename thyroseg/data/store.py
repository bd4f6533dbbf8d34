"""What `preprocess` makes: the trainval samples alone, on the model's grid, memory-mapped."""

from functools import cached_property
from pathlib import Path

import numpy as np

from thyroseg.common.frozen import Frozen

INDEX, SAMPLES, SKETCHES = "index.json", "samples.u8", "sketches.json"


class Fold(Frozen):
    train: tuple[int, ...]
    val: tuple[int, ...]
    val_patients: int
    """A scan that has no known patient counts as one."""
    mean: float
    std: float
    """Both over this fold's training images alone, in 0..1."""
    by_boxes: bool = False
    """Whether the validation rows hold filled boxes, because nobody outlined any of them."""


class StoreIndex(Frozen):
    size: int
    ids: tuple[str, ...]
    folds: tuple[Fold, ...]
    fingerprint: str
    glands: tuple[int, ...] = ()
    """Rows after the trainval ones, whose masks are of the gland."""
    healthy: tuple[int, ...] = ()
    """Rows after those, without a nodule."""


class Sketches(Frozen):
    """In hexadecimal. They tell whether a starting model has trained on a scan."""

    dataset: str
    of_rows: tuple[str, ...]
    of_tests: dict[str, str]
    """By id."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = StoreIndex.read(folder / INDEX)

    @cached_property
    def samples(self) -> np.ndarray:
        """(N, 2, size, size) uint8: each image, then how much of each pixel is nodule."""
        shape = (len(self.index.ids), 2, self.index.size, self.index.size)
        return np.memmap(self.folder / SAMPLES, np.uint8, "r", shape=shape)

    @cached_property
    def sketches(self) -> Sketches:
        return Sketches.read(self.folder / SKETCHES)

    def __reduce__(self) -> tuple[type[Store], tuple[Path]]:
        """A loader's worker maps the file itself; pickling the map would copy every pixel."""
        return Store, (self.folder,)

"""From the store to batches. A sample depends on its request alone, never on worker or timing."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from thyroseg.data.store import Store
from thyroseg.scan_area.cropping import cut_out, resize_to_square
from thyroseg.settings.train import Augmentation
from thyroseg.training.augmentation import Augmenter
from thyroseg.training.scanner_looks import graft_nodules
from thyroseg.training.windows import draw_box_window

MAX_WORKERS = 12


class Request(NamedTuple):
    row: int
    size: int
    augmentation_seed: int | None = None
    donor: int | None = None
    """The row whose nodules are grafted into this one."""


class Samples(Dataset[Tensor]):
    """(2, size, size) uint8: image and mask."""

    def __init__(self, store: Store, augmentation: Augmentation, boxed: bool = False) -> None:
        self.store, self.boxed = store, boxed
        self.augment = Augmenter(augmentation)

    def __getitem__(self, request: Request) -> Tensor:
        image, mask = np.array(self.store.samples[request.row])
        if request.donor is not None:
            donor, mask = np.array(self.store.samples[request.donor])
            image = graft_nodules(image, donor, mask)
        if request.augmentation_seed is not None:
            image, mask = self.augment(image, mask, request.augmentation_seed)
        if self.boxed:
            # A validation sample gets the same box in every epoch.
            rng = np.random.default_rng((request.augmentation_seed or request.row, 2))
            window = draw_box_window(mask, rng)
            image, mask = cut_out(image, window), cut_out(mask, window)
        return torch.from_numpy(
            np.stack([resize_to_square(plane, request.size) for plane in (image, mask)])
        )


def make_loader(
    samples: Samples, batches: Iterable[list[Request]], device: torch.device
) -> DataLoader[Tensor]:
    """Makes a loader of these batches, with workers where a GPU trains."""
    # On a CPU, workers would only take cores from the model.
    on_cuda = device.type == "cuda"
    workers = min(MAX_WORKERS, (os.process_cpu_count() or 1) - 1) if on_cuda else 0
    return DataLoader(samples, batch_sampler=batches, num_workers=workers, pin_memory=on_cuda)


def split_batch(batch: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """Moves a batch to the device as images and masks, each (B, 1, S, S) in 0..1."""
    batch = batch.to(device, non_blocking=device.type == "cuda")  # It is unsafe elsewhere.
    return batch[:, :1] / 255, batch[:, 1:] / 255

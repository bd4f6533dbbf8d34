"""Runs in each training process. Importable by name, as a spawned process needs."""

import json
import os

import torch
from torch import nn

from thyroseg.common.errors import UserError
from thyroseg.networks import segmenter
from thyroseg.training import checkpoints, loop
from thyroseg.training.batches import Samples
from thyroseg.training.trainer import Trainer


def train_and_tell(settings, store, folder, patch=setattr):
    """A stopped run, then the rest. The network has no BatchNorm, which sees a process's share."""
    told = {"train": [], "val": [], "saves": 0}
    get, save, run = Samples.__getitem__, checkpoints.Checkpoints.save, Trainer.run_epoch

    def telling_get(self, request):
        told["val" if request.augmentation_seed is None else "train"].append(request.row)
        return get(self, request)

    def telling_save(self, log):
        told["saves"] += 1
        save(self, log)

    def stopping_run(self, epoch, *others):
        if epoch == 2:
            raise UserError("stopped")
        return run(self, epoch, *others)

    patch(Samples, "__getitem__", telling_get)
    patch(checkpoints.Checkpoints, "save", telling_save)
    patch(segmenter, "build_network", lambda _: nn.Conv2d(1, 1, 5, padding=2))
    rank = os.environ.get("RANK", "0")
    # Only the first process's disk has the state to resume from.
    arguments = (
        settings,
        store,
        loop.Folders(folder, folder / f"resume{rank}", folder / f"model{rank}"),
    )
    patch(Trainer, "run_epoch", stopping_run)
    try:
        loop.train_in_this_process(*arguments)
    except UserError:
        patch(Trainer, "run_epoch", run)
    log = loop.train_in_this_process(*arguments)
    (folder / f"told{rank}.json").write_text(json.dumps(told))
    return log


def fail_in_the_second_process():
    if os.environ["RANK"] == "1":
        raise UserError("the disk is full")
    torch.distributed.barrier()

"""A model with all that trains it, an epoch at a time."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from accelerate.utils import broadcast
from torch import Tensor

from thyroseg.common.errors import UserError
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import Segmenter
from thyroseg.scan_area.cropping import fill_boxes, find_boxes
from thyroseg.settings.train import TrainSettings
from thyroseg.training.anchor import Anchor
from thyroseg.training.batches import Request, Samples, make_loader, split_batch
from thyroseg.training.device import (
    autocast_on_cpu,
    describe,
    has_cpu_bf16,
    place,
    start_accelerator,
)
from thyroseg.training.log import Epoch
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.plan import Plan
from thyroseg.training.step import Mode, Step
from thyroseg.training.teachers import Teachers

# Reading a loss makes the host wait for the GPU, which then idles until the next step is queued.
STEPS_BETWEEN_READS = 64
# Validation is not compiled, so on a GPU it needs larger batches to keep up.
GPU_VALIDATION_BATCHES = 4
AfterStep = Callable[[int], None]


class Trainer:
    def __init__(
        self, model: Segmenter, settings: TrainSettings, store: Store, unpacked: Path
    ) -> None:
        self.model, self.recipe, self.accelerator = model, settings.recipe, start_accelerator()
        self.device, index = self.accelerator.device, store.index
        self.plan = Plan(settings, index.folds[settings.fold].train, index.glands, index.healthy)
        self.val_rows = index.folds[settings.fold].val
        self.validates_by_boxes = index.folds[settings.fold].by_boxes
        self.samples = Samples(store, self.plan.augmentation, self.recipe.boxed)
        self.cpu_bf16 = self.recipe.cpu_bf16 and has_cpu_bf16(self.device)
        teachers = Teachers(settings.teachers, unpacked) if settings.teachers else None
        objective = Objective(model, self.recipe, teachers)
        self.loss = objective.loss
        place(objective, self.device)
        self.anchor = Anchor(model, self.recipe.start_share) if settings.stays_near_start else None
        optimizer = build_optimizer(model, settings)
        self.step = Step(self.accelerator, objective, optimizer, self.plan, self.cpu_bf16)

    @property
    def hardware(self) -> str:
        mode = "" if self.step.mode is Mode.EAGER else f", {self.step.mode}"
        return describe(self.accelerator, self.cpu_bf16) + mode

    def run_epochs(self, first: int, after_step: AfterStep) -> Iterator[Epoch]:
        """Runs the epochs from `first` on. One loader serves all, so its workers never run dry."""
        epochs = range(first, self.plan.epochs + 1)
        requests = (
            batch
            for epoch in epochs
            for batch in (
                *self._list_training_batches(epoch),
                *self._list_validation_batches(epoch),
            )
        )
        batches = iter(make_loader(self.samples, requests, self.device))
        return (self.run_epoch(epoch, batches, after_step) for epoch in epochs)

    def validate_start(self) -> Epoch:
        """Scores epoch 0: the model as it starts, at the size at which it would be used."""
        requests = self._list_validation_batches(0)
        loss, dice, iou = self._validate(0, iter(make_loader(self.samples, requests, self.device)))
        size = self.recipe.image_size
        return Epoch(
            epoch=0, size=size, lr=0, train_loss=None, val_loss=loss, val_dice=dice, val_iou=iou
        )

    def run_epoch(self, epoch: int, batches: Iterator[Tensor], after_step: AfterStep) -> Epoch:
        """Trains for an epoch and validates."""
        train_loss = self._train(epoch, batches, after_step)
        if self.anchor and epoch == self.plan.epochs:
            self.anchor.pull_back()
        val_loss, val_dice, val_iou = self._validate(epoch, batches)
        last_step = self.plan.list_steps(epoch)[-1]
        return Epoch(
            epoch=epoch,
            size=self.plan.find_size(last_step),
            lr=self.recipe.lr * self.plan.find_lr_factor(last_step),
            train_loss=train_loss,
            val_loss=val_loss,
            val_dice=val_dice,
            val_iou=val_iou,
        )

    def _list_training_batches(self, epoch: int) -> list[list[Request]]:
        """Lists this process's part of each of the epoch's batches."""
        process = self.accelerator.process_index
        return [self.plan.take_part(batch, process) for batch in self.plan.list_batches(epoch)]

    def _list_validation_batches(self, epoch: int) -> list[list[Request]]:
        """Lists this process's validation scans in batches, at the epoch's last size."""
        process, processes = self.accelerator.process_index, self.accelerator.num_processes
        size = (
            self.plan.find_size(self.plan.list_steps(epoch)[-1])
            if epoch
            else self.recipe.image_size
        )
        # No scan is repeated to even out the parts, as accelerate's own loaders would.
        requests = [Request(row, size) for row in self.val_rows[process::processes]]
        length = self.recipe.batch_size * (
            GPU_VALIDATION_BATCHES if self.device.type == "cuda" else 1
        )
        return [requests[start : start + length] for start in range(0, len(requests), length)]

    def _train(self, epoch: int, batches: Iterator[Tensor], after_step: AfterStep) -> float:
        """Takes the epoch's steps, and gives their mean loss."""
        process, processes = self.accelerator.process_index, self.accelerator.num_processes
        steps = self.plan.list_steps(epoch)
        # Seeded for each epoch, so that stochastic depth draws the same after a resume.
        torch.manual_seed(self.plan.settings.seed * 100_003 + epoch + process * 50_021)
        self.model.train()
        if self.anchor:
            self.anchor.freeze_statistics()
        total, unread = 0.0, {}
        for step, whole in zip(steps, self.plan.list_batches(epoch), strict=True):
            part = next(batches)
            # DDP averages the processes, whose parts of a batch may differ by a sample.
            loss = self.step(step, part, weight=processes * len(part) / len(whole))
            unread[f"step {step + 1}"] = self.accelerator.reduce(loss, "mean")
            if len(unread) == STEPS_BETWEEN_READS or step == steps[-1]:
                for where in list(unread):
                    total += _read_finite(unread.pop(where), where)
            after_step(self.plan.count_pixels(step))
        return total / len(steps)

    @torch.no_grad()
    def _validate(self, epoch: int, batches: Iterator[Tensor]) -> tuple[float, float, float]:
        """Gives the mean loss, Dice and IoU of the validation scans, over all processes."""
        # BatchNorm's statistics are each process's own, and the first one's are saved.
        for buffer in self.model.buffers():
            broadcast(buffer)
        self.model.eval()
        sums = torch.zeros(3, device=self.device)
        for batch in islice(batches, len(self._list_validation_batches(epoch))):
            images, masks = split_batch(batch, self.device)
            with autocast_on_cpu(self.cpu_bf16), self.accelerator.autocast():
                logits = self.model(images).float()
            loss = self.loss(logits, masks)
            found = _replace_by_boxes(logits > 0) if self.validates_by_boxes else logits > 0
            predicted, truth = found.flatten(1), (masks > 0.5).flatten(1)
            both = predicted.sum(1) + truth.sum(1)
            dice = torch.where(both > 0, 2 * (predicted & truth).sum(1) / both, 1.0)
            sums += torch.stack([len(batch) * loss, dice.sum(), (dice / (2 - dice)).sum()])
        loss, dice, iou = self.accelerator.reduce(sums, "sum") / len(self.val_rows)
        return _read_finite(loss, f"the validation of epoch {epoch}"), dice.item(), iou.item()


def _replace_by_boxes(masks: Tensor) -> Tensor:
    """Fills the box around each patch of these (B, 1, S, S) masks."""
    planes = masks[:, 0].contiguous().cpu().numpy()
    filled = [torch.from_numpy(fill_boxes(find_boxes(plane), plane.shape)) for plane in planes]
    return torch.stack(filled)[:, None].to(masks.device)


def _read_finite(loss: Tensor, where: str) -> float:
    """Reads a loss from the device, and stops the run if it is not finite."""
    if not loss.isfinite():
        raise UserError(f"the loss became {loss.item()} at {where}; try a lower train.lr")
    return loss.item()

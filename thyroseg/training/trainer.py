"""A model with all that trains it, an epoch at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import nn, optim

from thyroseg.common.errors import UserError
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import Segmenter
from thyroseg.settings.train import TrainSettings
from thyroseg.training.batches import Request, Samples, images_and_masks, loader
from thyroseg.training.device import describe, has_cpu_bf16, place, start_accelerator
from thyroseg.training.log import Epoch
from thyroseg.training.losses import LOSSES
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer, scale_lr
from thyroseg.training.plan import Plan

# Reading a loss makes the host wait for the GPU, which then idles until the next step is queued.
STEPS_BETWEEN_READS = 16


@dataclass(frozen=True)
class Trainer:
    accelerator: Accelerator
    model: Segmenter
    objective: nn.Module
    """Wraps `model`, and is what the accelerator prepared."""
    optimizer: optim.Optimizer
    plan: Plan
    samples: Samples
    val_rows: tuple[int, ...]
    cpu_bf16: bool

    @classmethod
    def assemble(cls, model: Segmenter, settings: TrainSettings, store: Store) -> Self:
        accelerator, recipe = start_accelerator(), settings.recipe
        fold = store.index.folds[settings.fold]
        place(model, accelerator.device)
        objective, optimizer = accelerator.prepare(
            Objective(model, recipe), build_optimizer(model, settings)
        )
        return cls(
            accelerator,
            model,
            objective,
            optimizer,
            Plan(settings, fold.train, store.index.glands),
            Samples(store, recipe.augment),
            fold.val,
            recipe.cpu_bf16 and has_cpu_bf16(accelerator.device),
        )

    @property
    def hardware(self) -> str:
        return describe(self.accelerator, self.cpu_bf16)

    def run_epoch(self, epoch: int, after_step: Callable[[int], None]) -> Epoch:
        train_loss = self._train(epoch, after_step)
        last_step = self.plan.steps_of(epoch)[-1]
        size = self.plan.size_at(last_step)
        val_loss, val_dice, val_iou = self._validate(epoch, size)
        lr = self.plan.settings.recipe.lr * self.plan.lr_factor_at(last_step)
        return Epoch(
            epoch=epoch,
            size=size,
            lr=lr,
            train_loss=train_loss,
            val_loss=val_loss,
            val_dice=val_dice,
            val_iou=val_iou,
        )

    def _train(self, epoch: int, after_step: Callable[[int], None]) -> float:
        recipe, device = self.plan.settings.recipe, self.accelerator.device
        process, processes = self.accelerator.process_index, self.accelerator.num_processes
        steps, batches = self.plan.steps_of(epoch), self.plan.batches_of(epoch)
        parts = [self.plan.part_of(batch, process) for batch in batches]
        # Seeded for each epoch, so that stochastic depth draws the same after a resume.
        torch.manual_seed(self.plan.settings.seed * 100_003 + epoch + process * 50_021)
        self.model.train()
        total, unread = 0.0, {}
        for step, batch, part in zip(
            steps, batches, loader(self.samples, parts, device), strict=True
        ):
            images, masks = images_and_masks(part, device)
            scale_lr(self.optimizer, self.plan.lr_factor_at(step))
            with self.cpu_autocast():
                loss = self.objective(images, masks, self.plan.fraction_left_at(step))
            # DDP averages the processes, whose parts of a batch may differ by a sample.
            loss = loss * (processes * len(part) / len(batch))
            self.accelerator.backward(loss)
            if recipe.max_gradient_norm:
                self.accelerator.clip_grad_norm_(self.model.parameters(), recipe.max_gradient_norm)
            self.optimizer.step()
            self.optimizer.zero_grad()
            unread[f"step {step + 1}"] = self.accelerator.reduce(loss.detach(), "mean")
            if len(unread) == STEPS_BETWEEN_READS or step == steps[-1]:
                for where in list(unread):
                    total += _finite(unread.pop(where), where)
            after_step(self.plan.cost_of(step))
        return total / len(steps)

    @torch.no_grad()
    def _validate(self, epoch: int, size: int) -> tuple[float, float, float]:
        recipe, device = self.plan.settings.recipe, self.accelerator.device
        process, processes = self.accelerator.process_index, self.accelerator.num_processes
        # No scan is repeated to even out the parts, as accelerate's own loaders would.
        requests = [Request(row, size) for row in self.val_rows[process::processes]]
        starts = range(0, len(requests), recipe.batch_size)
        batches = [requests[start : start + recipe.batch_size] for start in starts]
        # BatchNorm's statistics are each process's own, and the first one's are saved.
        for buffer in self.model.buffers():
            broadcast(buffer)
        self.model.eval()
        sums = torch.zeros(3, device=device)
        for batch in loader(self.samples, batches, device):
            images, masks = images_and_masks(batch, device)
            with self.cpu_autocast(), self.accelerator.autocast():
                logits = self.model(images).float()
            loss = LOSSES[recipe.loss](logits, masks)
            predicted, truth = (logits > 0).flatten(1), (masks > 0.5).flatten(1)
            both = predicted.sum(1) + truth.sum(1)
            dice = torch.where(both > 0, 2 * (predicted & truth).sum(1) / both, 1.0)
            sums += torch.stack([len(batch) * loss, dice.sum(), (dice / (2 - dice)).sum()])
        loss, dice, iou = self.accelerator.reduce(sums, "sum") / len(self.val_rows)
        return _finite(loss, f"the validation of epoch {epoch}"), dice.item(), iou.item()

    def cpu_autocast(self) -> torch.autocast:
        """accelerate fixes its precision once for a process, and this one is each recipe's own."""
        return torch.autocast("cpu", torch.bfloat16, enabled=self.cpu_bf16)


def _finite(loss: torch.Tensor, where: str) -> float:
    if not loss.isfinite():
        raise UserError(f"the loss became {loss.item()} at {where}; try a lower train.lr")
    return loss.item()

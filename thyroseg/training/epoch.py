"""One epoch: a pass over the training samples, then one over the validation samples."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import nn, optim

from thyroseg.errors import UserError
from thyroseg.training.batches import Request, Samples, images_and_masks, loader
from thyroseg.training.log import Epoch
from thyroseg.training.losses import LOSSES
from thyroseg.training.optimizer import set_lr_share
from thyroseg.training.plan import Plan

# Reading a loss makes the host wait for the GPU, which then idles until the next step is queued.
STEPS_BETWEEN_READS = 16


@dataclass(frozen=True)
class EpochRunner:
    accelerator: Accelerator
    model: nn.Module
    objective: nn.Module
    """Wraps `model`, and is what the accelerator prepared."""
    optimizer: optim.Optimizer
    plan: Plan
    samples: Samples
    val_rows: tuple[int, ...]
    cpu_bf16: bool

    def run(self, epoch: int, after_step: Callable[[int], None]) -> Epoch:
        train_loss = self._train(epoch, after_step)
        last_step = self.plan.steps_of(epoch)[-1]
        size = self.plan.size_at(last_step)
        val_loss, val_dice, val_iou = self._validate(epoch, size)
        lr = self.plan.settings.recipe.lr * self.plan.lr_share_at(last_step)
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
        shares = [self.plan.share_of(batch, process) for batch in batches]
        # Seeded for each epoch, so that stochastic depth draws the same after a resume.
        torch.manual_seed(self.plan.settings.seed * 100_003 + epoch + process * 50_021)
        self.model.train()
        total, unread = 0.0, {}
        for step, batch, share in zip(
            steps, batches, loader(self.samples, shares, device), strict=True
        ):
            images, masks = images_and_masks(share, device)
            set_lr_share(self.optimizer, self.plan.lr_share_at(step))
            with self._cpu_autocast():
                loss = self.objective(images, masks, self.plan.share_left_at(step))
            # DDP averages the processes, whose shares of a batch may differ by a sample.
            loss = loss * (processes * len(share) / len(batch))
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
        # No scan is repeated to even out the shares, as accelerate's own loaders would.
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
            with self._cpu_autocast(), self.accelerator.autocast():
                logits = self.model(images).float()
            loss = LOSSES[recipe.loss](logits, masks)
            predicted, truth = (logits > 0).flatten(1), (masks > 0.5).flatten(1)
            both = predicted.sum(1) + truth.sum(1)
            dice = torch.where(both > 0, 2 * (predicted & truth).sum(1) / both, 1.0)
            sums += torch.stack([len(batch) * loss, dice.sum(), (dice / (2 - dice)).sum()])
        loss, dice, iou = self.accelerator.reduce(sums, "sum") / len(self.val_rows)
        return _finite(loss, f"the validation of epoch {epoch}"), dice.item(), iou.item()

    def _cpu_autocast(self) -> torch.autocast:
        """accelerate fixes its precision once for a process, and this one is each recipe's own."""
        return torch.autocast("cpu", torch.bfloat16, enabled=self.cpu_bf16)


def _finite(loss: torch.Tensor, where: str) -> float:
    if not loss.isfinite():
        raise UserError(f"the loss became {loss.item()} at {where}; try a lower train.lr")
    return loss.item()

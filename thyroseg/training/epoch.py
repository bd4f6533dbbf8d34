"""One epoch: a pass over the training samples, then one over the validation samples."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from accelerate import Accelerator
from torch import nn, optim

from thyroseg.errors import UserError
from thyroseg.training.batches import Request, Samples, images_and_masks, loader
from thyroseg.training.log import Epoch
from thyroseg.training.losses import LOSSES
from thyroseg.training.optimizer import set_lr_share
from thyroseg.training.plan import Plan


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
        steps = self.plan.steps_of(epoch)
        # Seeded for each epoch, so that stochastic depth draws the same after a resume.
        torch.manual_seed(self.plan.settings.seed * 100_003 + epoch)
        self.model.train()
        total = 0.0
        for step, batch in zip(
            steps, loader(self.samples, self.plan.batches_of(epoch), device), strict=True
        ):
            images, masks = images_and_masks(batch, device)
            set_lr_share(self.optimizer, self.plan.lr_share_at(step))
            loss = self.objective(images, masks, self.plan.share_left_at(step))
            self.accelerator.backward(loss)
            if recipe.max_gradient_norm:
                self.accelerator.clip_grad_norm_(self.model.parameters(), recipe.max_gradient_norm)
            self.optimizer.step()
            self.optimizer.zero_grad()
            total += _finite(loss.detach(), f"step {step + 1}")
            after_step(self.plan.cost_of(step))
        return total / len(steps)

    @torch.no_grad()
    def _validate(self, epoch: int, size: int) -> tuple[float, float, float]:
        recipe, device = self.plan.settings.recipe, self.accelerator.device
        requests = [Request(row, size) for row in self.val_rows]
        starts = range(0, len(requests), recipe.batch_size)
        batches = [requests[start : start + recipe.batch_size] for start in starts]
        self.model.eval()
        total, dices = 0.0, []
        for batch in loader(self.samples, batches, device):
            images, masks = images_and_masks(batch, device)
            with self.accelerator.autocast():
                logits = self.model(images).float()
            loss = LOSSES[recipe.loss](logits, masks)
            total += len(batch) * _finite(loss, f"the validation of epoch {epoch}")
            predicted, truth = (logits > 0).flatten(1), (masks > 0.5).flatten(1)
            both = predicted.sum(1) + truth.sum(1)
            dices.append(torch.where(both > 0, 2 * (predicted & truth).sum(1) / both, 1.0))
        dice = torch.cat(dices)
        return total / len(requests), dice.mean().item(), (dice / (2 - dice)).mean().item()


def _finite(loss: torch.Tensor, where: str) -> float:
    if not loss.isfinite():
        raise UserError(f"the loss became {loss.item()} at {where}; try a lower train.lr")
    return loss.item()

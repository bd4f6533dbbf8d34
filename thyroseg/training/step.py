"""One step of the optimiser. Every device runs this code; a GPU may compile and capture it."""

import os
from enum import StrEnum
from importlib.util import find_spec

import torch
from accelerate import Accelerator
from torch import Tensor, nn, optim

from thyroseg.training.batches import images_and_masks
from thyroseg.training.cuda_graph import Captured
from thyroseg.training.device import cpu_autocast
from thyroseg.training.optimizer import make_capturable, scale_lr
from thyroseg.training.plan import Plan

# Compiling takes up to minutes, which a shorter run does not win back.
FEWEST_IMAGES_TO_COMPILE = 20_000


class Mode(StrEnum):
    EAGER = "eager"
    COMPILED = "compiled"
    CAPTURED = "compiled as a CUDA graph"


def fastest_mode(accelerator: Accelerator, plan: Plan) -> tuple[Mode, str]:
    """With the reason why it is no faster one."""
    if accelerator.device.type != "cuda":
        return Mode.EAGER, ""
    if os.environ.get("TORCH_COMPILE_DISABLE") == "1" or not _can_compile():
        return Mode.EAGER, "torch.compile is off, or has no Triton for this GPU"
    if plan.steps * plan.largest_batch < FEWEST_IMAGES_TO_COMPILE:
        return Mode.EAGER, "the run is too short to gain by compiling"
    if len(set(plan.settings.sizes)) > 1:
        return Mode.EAGER, "the image size grows, and each size would be compiled anew"
    if accelerator.num_processes > 1:
        return Mode.COMPILED, "several processes cannot share a CUDA graph"
    if accelerator.mixed_precision == "fp16":
        return Mode.COMPILED, "fp16's loss scaling does not fit in a CUDA graph"
    return Mode.CAPTURED, ""


def _can_compile() -> bool:
    return bool(find_spec("triton")) and torch.cuda.get_device_capability() >= (7, 0)


class Step:
    def __init__(
        self,
        accelerator: Accelerator,
        objective: nn.Module,
        optimizer: optim.Optimizer,
        plan: Plan,
        cpu_bf16: bool,
    ) -> None:
        self.accelerator, self.plan, self.cpu_bf16 = accelerator, plan, cpu_bf16
        self.objective, self.optimizer = accelerator.prepare(objective, optimizer)
        self.mode, self.reason = fastest_mode(accelerator, plan)
        self.captured: Captured | None = None
        # A tensor, so that a compiled step sees it change.
        self.fraction_left = torch.ones((), device=accelerator.device)
        if self.mode is not Mode.EAGER:
            torch.use_deterministic_algorithms(False)
            torch.backends.cudnn.benchmark = True
            self.objective = torch.compile(self.objective, dynamic=False)

    def __call__(self, number: int, batch: Tensor, weight: float = 1) -> Tensor:
        """`batch` is (B, 2, S, S) uint8. The loss stays on the device."""
        if self.mode is Mode.CAPTURED and not self.captured:
            # Not before now, since resuming replaces the optimiser's rates.
            make_capturable(self.optimizer, self.accelerator.device)
            self.captured = Captured(self._descend, self.accelerator.device)
        scale_lr(self.optimizer, self.plan.lr_factor_at(number))
        self.fraction_left.fill_(self.plan.fraction_left_at(number))
        if not self.captured:
            return self._descend(batch, weight)
        # A graph takes one shape, so a batch that is a line short repeats its first.
        missing = self.plan.largest_batch - len(batch)
        return self.captured(torch.cat([batch, batch[:missing]]) if missing else batch)

    def _descend(self, batch: Tensor, weight: float = 1) -> Tensor:
        images, masks = images_and_masks(batch, self.accelerator.device)
        with cpu_autocast(self.cpu_bf16):
            loss = weight * self.objective(images, masks, self.fraction_left)
        self.accelerator.backward(loss)
        if limit := self.plan.settings.recipe.max_gradient_norm:
            self.accelerator.clip_grad_norm_(self.objective.parameters(), limit)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

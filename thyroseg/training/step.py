"""One step of the optimiser. Every device runs this code; a GPU may compile and capture it."""

import os
from enum import StrEnum

import torch
from accelerate import Accelerator
from torch import Tensor, nn, optim

from thyroseg.training.batches import split_batch
from thyroseg.training.cuda_graph import Captured
from thyroseg.training.device import autocast_on_cpu
from thyroseg.training.optimizer import make_capturable, scale_lr
from thyroseg.training.plan import Plan

# Compiling takes up to minutes, which a shorter run does not win back.
FEWEST_IMAGES_TO_COMPILE = 300_000


class Mode(StrEnum):
    EAGER = "eager"
    CAPTURED = "replayed as a CUDA graph"
    COMPILED = "compiled"
    BOTH = "compiled as a CUDA graph"


def choose_mode(accelerator: Accelerator, plan: Plan) -> tuple[Mode, str]:
    """Gives the fastest mode that fits the run, and the reason if that is no CUDA graph."""
    if accelerator.device.type != "cuda":
        return Mode.EAGER, ""
    compiles = (
        os.environ.get("TORCH_COMPILE_DISABLE") != "1"
        and plan.steps * plan.largest_batch >= FEWEST_IMAGES_TO_COMPILE
        and len(set(plan.settings.sizes)) == 1  # Each size would be compiled anew.
    )
    if accelerator.num_processes > 1:
        reason = "several processes cannot share a CUDA graph"
    elif accelerator.mixed_precision == "fp16":
        reason = "fp16's loss scaling does not fit in a CUDA graph"
    elif plan.settings.runs_own_code:
        reason = "a CUDA graph would freeze any choice that your own code makes in Python"
    else:
        return Mode.BOTH if compiles else Mode.CAPTURED, ""
    return Mode.COMPILED if compiles else Mode.EAGER, reason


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
        self.uncompiled, self.optimizer = accelerator.prepare(objective, optimizer)
        self.objective = self.uncompiled
        self.mode, self.reason = choose_mode(accelerator, plan)
        self.captured: Captured | None = None
        # A tensor, so that a compiled step sees it change.
        self.fraction_left = torch.ones((), device=accelerator.device)
        if self.mode in (Mode.COMPILED, Mode.BOTH):
            torch.backends.cudnn.benchmark = True
            self.objective = torch.compile(self.uncompiled, dynamic=False)

    def __call__(self, number: int, batch: Tensor, weight: float = 1) -> Tensor:
        """Takes the step. `batch` is (B, 2, S, S) uint8, and the loss stays on the device."""
        if self.mode in (Mode.CAPTURED, Mode.BOTH) and not self.captured:
            # Not before now, since resuming replaces the optimiser's rates.
            make_capturable(self.optimizer, self.accelerator.device)
            self.captured = Captured(self._descend, self.accelerator.device)
        scale_lr(self.optimizer, self.plan.find_lr_factor(number))
        self.fraction_left.fill_(self.plan.find_fraction_left(number))
        if self.mode is not Mode.EAGER:
            try:
                return self._replay(batch) if self.captured else self._descend(batch, weight)
            except Exception as error:  # A fault of the model's own is raised again below.
                self._turn_eager(error)
        return self._descend(batch, weight)

    def _replay(self, batch: Tensor) -> Tensor:
        """Runs the graph. It takes one shape, so a batch that is a line short repeats its first."""
        assert self.captured
        missing = self.plan.largest_batch - len(batch)
        return self.captured(torch.cat([batch, batch[:missing]]) if missing else batch)

    def _turn_eager(self, error: Exception) -> None:
        """Drops the compiled step, the graph and the failed step's gradients, and says so."""
        cause = " ".join(str(error).split())[:200]
        print(f"the step could not be {self.mode} ({cause}); going on eagerly", flush=True)
        self.mode, self.objective, self.captured = Mode.EAGER, self.uncompiled, None
        self.optimizer.zero_grad()

    def _descend(self, batch: Tensor, weight: float = 1) -> Tensor:
        """Computes the loss and its gradients, and updates the weights."""
        images, masks = split_batch(batch, self.accelerator.device)
        with autocast_on_cpu(self.cpu_bf16):
            loss = weight * self.objective(images, masks, self.fraction_left)
        self.accelerator.backward(loss)
        if limit := self.plan.settings.recipe.max_gradient_norm:
            self.accelerator.clip_grad_norm_(self.objective.parameters(), limit)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

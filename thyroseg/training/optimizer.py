"""The recipe's optimiser, with a lower rate for weights that have been trained before."""

import re
from collections import defaultdict

import torch
from torch import nn, optim

from thyroseg.settings.train import TrainSettings

SGD_MOMENTUM = 0.9
VIT_BLOCK = re.compile(r"network\.encoder\.blocks\.(\d+)\.(attn|mlp|norm|ls)")


def build_optimizer(model: nn.Module, settings: TrainSettings) -> optim.Optimizer:
    """Builds the optimiser, with a group of weights for each rate and decay."""
    recipe = settings.recipe
    parameters = {name: each for name, each in model.named_parameters() if each.requires_grad}
    blocks = len({found[1] for name in parameters if (found := VIT_BLOCK.match(name))})
    members = defaultdict(list)
    for name, parameter in parameters.items():
        pretrained = settings.network.pretrained and name.startswith("network.encoder.")
        lr = recipe.lr * (recipe.encoder_lr_share if pretrained or settings.init_from else 1)
        if pretrained and blocks:
            lr *= recipe.layer_decay ** _count_blocks_above(name, blocks)
        # AdamW spares biases and norms; the papers' optimisers decay everything.
        spared = recipe.optimizer == "adamw" and parameter.ndim <= 1
        members[lr, 0.0 if spared else recipe.weight_decay].append(parameter)
    groups = [
        {"params": group, "lr": lr, "peak_lr": lr, "weight_decay": decay}
        for (lr, decay), group in members.items()
    ]
    if recipe.optimizer == "sgd":
        sgd = optim.SGD(groups, momentum=SGD_MOMENTUM, fused=next(model.parameters()).is_cuda)
        # Fused SGD would leave the momentum unset if fp16's first step overflowed.
        for parameter in parameters.values():
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    return (optim.AdamW if recipe.optimizer == "adamw" else optim.Adam)(groups, fused=True)


def _count_blocks_above(name: str, blocks: int) -> int:
    """Counts the transformer blocks between a weight and the encoder's output."""
    if found := VIT_BLOCK.match(name):
        return blocks - 1 - int(found[1])
    return 0 if name.startswith("network.encoder.norm") else blocks


def make_capturable(optimizer: optim.Optimizer, device: torch.device) -> None:
    """Turns the rates into tensors, since a CUDA graph would freeze a number."""
    for group in optimizer.param_groups:
        group["lr"] = torch.tensor(float(group["lr"]), device=device)
        if "capturable" in group:
            group["capturable"] = True


def scale_lr(optimizer: optim.Optimizer, factor: float) -> None:
    """Sets each group's rate to this share of its peak."""
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(factor * group["peak_lr"])
        else:
            group["lr"] = factor * group["peak_lr"]

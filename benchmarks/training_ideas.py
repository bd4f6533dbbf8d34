"""Ideas that the pipeline does not have, each tried in a short run of the light network.

python -m benchmarks.training_ideas    # after `dvc repro preprocess`
"""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from benchmarks.contenders import ATTO, epoch_runner
from thyroseg import paths
from thyroseg.models.blocks.convolutions import conv_norm_relu, upsample
from thyroseg.models.compact import WIDTHS, AdditiveLevel, Compact
from thyroseg.training.device import describe, place
from thyroseg.training.epoch import EpochRunner
from thyroseg.training.losses import LOSSES
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.store import Store

SHORT_RUN = {"train.epochs": 3, "train.image_size": 128, "recipes.quick.growth": [1]}
LAYER_DECAY, AVERAGE_DECAY, SIDE_LOSS_WEIGHT, FINEST_WIDTH = 0.7, 0.98, 0.3, 16


class DeeplySupervised(nn.Module):
    """Adds a loss on each of the decoder's two coarser levels."""

    def __init__(self, objective: nn.Module, network: Compact) -> None:
        super().__init__()
        self.objective, self.network = objective, network
        self.maps: dict[nn.Module, Tensor] = {}
        network.side_heads = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in WIDTHS[:2])
        for level in network.levels[:2]:
            level.register_forward_hook(lambda level, _, out: self.maps.update({level: out}))

    def forward(self, images: Tensor, masks: Tensor, share_of_run_left: float) -> Tensor:
        loss = self.objective(images, masks, share_of_run_left)
        heads = self.network.get_submodule("side_heads").children()
        for head, features in zip(heads, self.maps.values(), strict=True):
            logits = upsample(head(features), masks.shape[-1] // features.shape[-1])
            loss = loss + SIDE_LOSS_WEIGHT * LOSSES["bce_dice"](logits.float(), masks)
        return loss


class FinerCompact(nn.Module):
    """One more decoder level, at half the input's size."""

    def __init__(self, network: Compact) -> None:
        super().__init__()
        self.encoder, self.top, self.levels = network.encoder, network.top, network.levels
        self.stem = nn.Sequential(nn.PixelUnshuffle(2), conv_norm_relu(4, FINEST_WIDTH))
        self.finest = AdditiveLevel(WIDTHS[-1], FINEST_WIDTH, FINEST_WIDTH)
        self.head = nn.Conv2d(FINEST_WIDTH, 1, 1)
        self.head.bias = network.head.bias

    def forward(self, images: Tensor) -> Tensor:
        deepest, *skips = self.encoder(images)[::-1]
        features = self.top(deepest)
        for level, skip in zip(self.levels, skips, strict=True):
            features = level(features, skip)
        return upsample(self.head(self.finest(features, self.stem(images))), 2)


def network_of(runner: EpochRunner) -> Compact:
    assert isinstance(runner.model.network, Compact)
    return runner.model.network


def trained(runner: EpochRunner, after_step: Callable[[int], None] = lambda _: None) -> float:
    return [runner.run(epoch + 1, after_step) for epoch in range(runner.plan.epochs)][-1].val_dice


def with_new_layers(runner: EpochRunner) -> EpochRunner:
    place(runner.model, runner.accelerator.device)
    optimizer = build_optimizer(runner.model, runner.plan.settings)
    return replace(runner, optimizer=runner.accelerator.prepare(optimizer))


def deep_supervision(runner: EpochRunner) -> float:
    objective = DeeplySupervised(runner.objective, network_of(runner))
    return trained(with_new_layers(replace(runner, objective=objective)))


def finer_decoder(runner: EpochRunner) -> float:
    runner.model.network = FinerCompact(network_of(runner))
    return trained(with_new_layers(runner))


def layer_wise_decay(runner: EpochRunner) -> float:
    """The encoder's third stage keeps the recipe's rate; earlier ones go slower."""
    shares = {}
    for name, parameter in network_of(runner).encoder.named_parameters():
        stage = re.match(r"stages_(\d)", name)
        shares[parameter] = LAYER_DECAY ** (2 - (int(stage[1]) if stage else -1))
    groups = [
        group | {"params": [parameter], "peak_lr": group["peak_lr"] * shares.get(parameter, 1)}
        for group in runner.optimizer.param_groups
        for parameter in group["params"]
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    return trained(replace(runner, optimizer=runner.accelerator.prepare(optimizer)))


def weight_averaging(runner: EpochRunner) -> float:
    decay = get_ema_multi_avg_fn(AVERAGE_DECAY)
    average = AveragedModel(runner.model, multi_avg_fn=decay, use_buffers=True)

    def after_step(_: int) -> None:
        average.update_parameters(runner.model)
        if average.n_averaged == runner.plan.steps:
            runner.model.load_state_dict(average.module.state_dict())

    return trained(runner, after_step)


IDEAS: dict[str, Callable[[EpochRunner], float]] = {
    "none": trained,
    "deep-supervision": deep_supervision,
    "finer-decoder": finer_decoder,
    "layer-wise-decay": layer_wise_decay,
    "weight-averaging": weight_averaging,
}


def main(
    ideas: Annotated[list[str] | None, typer.Argument()] = None,
    seed: int = 0,
    processed: Path = paths.PROCESSED,
) -> None:
    for name in ideas or IDEAS:
        runner = epoch_runner(ATTO, Store(processed), SHORT_RUN | {"train.seed": seed})
        hardware = describe(runner.accelerator, runner.cpu_bf16)
        print(f"{name}: validation Dice {IDEAS[name](runner):.4f} on {hardware}", flush=True)


if __name__ == "__main__":
    typer.run(main)

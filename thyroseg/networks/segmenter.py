"""A network together with its input normalisation, and its weights file."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from importlib import import_module
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from thyroseg.common.errors import UserError
from thyroseg.common.own_code import own_function
from thyroseg.settings.train import NetworkSettings


def build_network(settings: NetworkSettings) -> nn.Module:
    """Builds the network from a normalised (B, channels, S, S) batch to (B, 1, S, S) logits."""
    if settings.own_options is not None:
        return _build_own_network(settings, settings.own_options)
    network: nn.Module = getattr(import_module(settings.module), settings.builder)(settings)
    return network


def _build_own_network(settings: NetworkSettings, options: Mapping[str, object]) -> nn.Module:
    """Builds a project's own network, and checks the shape of what it returns."""
    build = own_function(settings.name, settings.builder, ("channels", "image_size"), options)
    size = settings.image_size
    network: nn.Module = build(settings.channels, size)
    # On a copy, so that the check moves neither BatchNorm's statistics nor the random draws.
    trial, scans = deepcopy(network), torch.zeros(2, settings.channels, size, size)
    for phase, is_training in (("evaluation", False), ("training", True)):
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            logits = trial.train(is_training)(scans)
        if getattr(logits, "shape", None) != (2, 1, size, size):
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UserError(
                f"model={settings.name} gives {given} for two scans in {phase}; it should give "
                f"one tensor of logits, of shape (2, 1, {size}, {size})"
            )
    return network.train()


class Segmenter(nn.Module):
    """(B, 1, S, S) grey in 0..1 to logits. The statistics are saved with the weights."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, settings: NetworkSettings, mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__()
        self.network = build_network(settings)
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, grey: Tensor) -> Tensor:
        return self.network(self.normalised(grey))

    def normalised(self, grey: Tensor) -> Tensor:
        """Three means broadcast the one grey channel to three."""
        return (grey - self.mean) / self.std


class Probabilities(nn.Module):
    """What is evaluated and exported: optionally the mean over a scan and its mirror image."""

    def __init__(self, segmenter: Segmenter, mirror: bool) -> None:
        super().__init__()
        self.segmenter = segmenter
        self.mirror = mirror

    def forward(self, grey: Tensor) -> Tensor:
        if not self.mirror:
            return self.segmenter(grey).sigmoid()
        plain, mirrored = self.segmenter(torch.cat([grey, grey.flip(3)])).sigmoid().chunk(2)
        return (plain + mirrored.flip(3)) / 2


def serialise_weights(state: dict[str, Tensor]) -> bytes:
    """Gives the content of a safetensors file."""
    return save({name: value.cpu().contiguous() for name, value in state.items()})


def build_for_weights(settings: NetworkSettings, weights: Mapping[str, Tensor]) -> Segmenter:
    """Builds an untrained segmenter with as many channels as these weights have."""
    placeholder = [1.0] * weights.get("mean", torch.ones(1)).numel()
    fitted = settings.model_copy(update={"pretrained": False, "channels": len(placeholder)})
    return Segmenter(fitted, placeholder, placeholder)


def load_segmenter(settings: NetworkSettings, file: Path) -> Segmenter:
    """Loads a run's weights, on the CPU and in eval mode. It downloads nothing."""
    weights = load_file(file)
    segmenter = build_for_weights(settings, weights)
    segmenter.load_state_dict(weights)
    return segmenter.eval()

"""The model before its first step: random, on ImageNet's encoder, or another model's weights."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from thyroseg.common.errors import UserError
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import Segmenter, build_for_weights
from thyroseg.settings.train import NamedBundle, NetworkSettings, TrainSettings


def build_initial_model(settings: TrainSettings, store: Store, unpacked: Path) -> Segmenter:
    """Builds the model that the settings start from."""
    torch.manual_seed(settings.seed)
    if start := settings.init_from:
        return load_unpacked(settings.network, start, unpacked, "train.init_from")
    fold = store.index.folds[settings.fold]
    statistics: tuple[Sequence[float], Sequence[float]] = [fold.mean], [fold.std]
    if settings.recipe.normalise == "imagenet":
        statistics = IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
    model = Segmenter(settings.network, *statistics)
    if settings.network.pretrained:
        _freeze(model, settings.recipe.frozen)
    return model


def _freeze(model: Segmenter, layers: tuple[str, ...]) -> None:
    """Stops the encoder's layers whose names start so from learning."""
    prefixes = tuple(f"network.encoder.{layer}" for layer in layers)
    for name, parameter in model.named_parameters():
        if name.startswith(prefixes):
            parameter.requires_grad_(False)


def load_unpacked(
    network: NetworkSettings, named: NamedBundle, unpacked: Path, setting: str
) -> Segmenter:
    """Loads a bundle's weights as `unpack` left them. `setting` is the key that named it."""
    weights = load_file(unpacked / named.weights_file)
    model = build_for_weights(network, weights)
    own = model.state_dict()
    # A graph also holds buffers that a network makes for itself, such as Swin's window masks.
    rebuilt = {name for name, _ in model.named_buffers()} - own.keys()
    given = {name: values for name, values in weights.items() if name not in rebuilt}
    # No prediction uses these, so a graph may lack them.
    optional = ("num_batches_tracked", *getattr(model.network, "only_in_training", ()))
    needed = {name for name in own if not any(part in name for part in optional)}
    unfit = (needed - given.keys()) | (given.keys() - own.keys())
    unfit |= {name for name in given.keys() & own.keys() if given[name].shape != own[name].shape}
    if unfit:
        raise UserError(
            f"{setting}={named.bundle} does not fit this network at {min(unfit)}: keep its "
            "options. If thyroseg 0.1.0 made it, export it again"
        )
    model.load_state_dict(own | given)
    return model

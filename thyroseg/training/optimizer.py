"""The recipe's optimiser, with a lower rate for weights that have been trained before."""

from collections import defaultdict

from torch import nn, optim

from thyroseg.settings.train import TrainSettings

SGD_MOMENTUM = 0.9


def build_optimizer(model: nn.Module, settings: TrainSettings) -> optim.Optimizer:
    recipe = settings.recipe
    members = defaultdict(list)
    for name, parameter in model.named_parameters():
        pretrained = settings.network.pretrained and name.startswith("network.encoder.")
        lr = recipe.lr * (recipe.encoder_lr_share if pretrained or settings.init_from else 1)
        # AdamW spares biases and norms; the papers' optimisers decay everything.
        spared = recipe.optimizer == "adamw" and parameter.ndim <= 1
        members[lr, 0.0 if spared else recipe.weight_decay].append(parameter)
    groups = [
        {"params": parameters, "lr": lr, "peak_lr": lr, "weight_decay": decay}
        for (lr, decay), parameters in members.items()
    ]
    if recipe.optimizer == "sgd":
        return optim.SGD(groups, momentum=SGD_MOMENTUM)
    return (optim.AdamW if recipe.optimizer == "adamw" else optim.Adam)(groups, fused=True)


def scale_lr(optimizer: optim.Optimizer, factor: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = factor * group["peak_lr"]

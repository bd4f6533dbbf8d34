"""Our networks and two peers, each ready to train in our loop on the pipeline's samples."""

from pathlib import Path

import torch
from monai.networks.nets import UNet

from thyroseg.config import read_params, resolve, with_overrides
from thyroseg.models.segmenter import Segmenter
from thyroseg.training.batches import Samples
from thyroseg.training.device import has_cpu_bf16, place, start_accelerator
from thyroseg.training.epoch import EpochRunner
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.plan import Plan
from thyroseg.training.store import Store

DEFAULT, ATTO, RESNET, MONAI = "compact", "compact-atto", "smp-resnet34", "monai-unet"
# All share the `quick` recipe, each at a learning rate that is usual for its kind.
OVERRIDES: dict[str, dict[str, object]] = {
    DEFAULT: {},
    ATTO: {"models.compact.encoder": "convnext_atto.d2_in1k", "train.lr": 0.002},
    RESNET: {"model": "resunet", "recipe": "quick", "recipes.quick.encoder_lr_share": 1},
    MONAI: {"model": "unet", "recipe": "quick", "train.lr": 0.002},
}


def epoch_runner(name: str, store: Store, overrides: dict[str, object]) -> EpochRunner:
    """`name` is a contender, or any model of params.yaml under its own recipe."""
    params = read_params(Path("params.yaml"))
    own = OVERRIDES.get(name, {"model": name})
    settings = resolve(with_overrides(params, own | overrides)).train
    accelerator, fold = start_accelerator(), store.index.folds[settings.fold]
    torch.manual_seed(settings.seed)
    channels = settings.network.channels
    model = Segmenter(settings.network, [fold.mean] * channels, [fold.std] * channels)
    if name == MONAI:
        model.network = UNet(2, 1, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2)
    place(model, accelerator.device)
    objective, optimizer = accelerator.prepare(
        Objective(model, settings.recipe), build_optimizer(model, settings)
    )
    return EpochRunner(
        accelerator,
        model,
        objective,
        optimizer,
        Plan(settings, fold.train),
        Samples(store, settings.recipe.augment),
        fold.val,
        settings.recipe.cpu_bf16 and has_cpu_bf16(accelerator.device),
    )

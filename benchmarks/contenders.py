"""Our networks and two peers, each ready to train in our loop on the pipeline's samples."""

from monai.networks.nets import UNet

from thyroseg.common.paths import PARAMS, UNPACKED
from thyroseg.data.store import Store
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.training.initial_model import initial_model
from thyroseg.training.trainer import Trainer

DEFAULT, ATTO, RESNET, MONAI = "compact", "compact-atto", "smp-resnet34", "monai-unet"
# All share the `quick` recipe, each at a learning rate that is usual for its kind.
OVERRIDES: dict[str, dict[str, object]] = {
    DEFAULT: {},
    ATTO: {"models.compact.encoder": "convnext_atto.d2_in1k", "train.lr": 0.002},
    RESNET: {"model": "resunet", "recipe": "quick", "recipes.quick.encoder_lr_share": 1},
    MONAI: {"model": "unet", "recipe": "quick", "train.lr": 0.002},
}


def trainer_of(name: str, store: Store, overrides: dict[str, object]) -> Trainer:
    """`name` is a contender, or any model of params.yaml under its own recipe."""
    own = OVERRIDES.get(name, {"model": name})
    settings = resolve(with_overrides(read_params(PARAMS), own | overrides)).train
    model = initial_model(settings, store, UNPACKED)
    if name == MONAI:
        model.network = UNet(2, 1, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2)
    return Trainer.assemble(model, settings, store)

"""Our networks and two peers, each ready to train in our loop on the pipeline's samples."""

from tests.monai_oracle import UNet
from thyroseg.common.paths import PARAMS, UNPACKED
from thyroseg.data.store import Store
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.training.initial_model import build_initial_model
from thyroseg.training.trainer import Trainer

OURS, RESNET, RAPID_RESNET, MONAI = "rapid", "smp-resnet34", "smp-resnet34-rapid", "monai-unet"
PLAIN: dict[str, object] = {"recipe": "quick", "train.image_size": 128, "recipes.quick.growth": [1]}
# Each peer has a learning rate that is usual for its kind.
OVERRIDES: dict[str, dict[str, object]] = {
    OURS: {"recipe": "rapid", "models.compact.encoder": "convnext_atto.d2_in1k"},
    RESNET: PLAIN | {"model": "resunet", "recipes.quick.encoder_lr_share": 1},
    RAPID_RESNET: {
        "model": "resunet",
        "recipe": "rapid",
        "train.lr": 0.001,
        "recipes.rapid.encoder_lr_share": 1,
        "recipes.rapid.frozen": ["model.conv1", "model.bn1", "model.layer1"],
    },
    MONAI: PLAIN | {"model": "unet", "train.lr": 0.002},
}


def trainer_of(name: str, store: Store, overrides: dict[str, object]) -> Trainer:
    """`name` is a contender, or any model of params.yaml under its own recipe."""
    own = OVERRIDES.get(name, {"model": name})
    settings = resolve(with_overrides(read_params(PARAMS), own | overrides)).train
    model = build_initial_model(settings, store, UNPACKED)
    if name == MONAI:
        model.network = UNet(2, 1, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2)
    return Trainer(model, settings, store, UNPACKED)

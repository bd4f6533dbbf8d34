"""What a training run leaves beside its weights."""

from pathlib import Path

from thyroseg.common.frozen import Frozen

LOG, HISTORY = "training.json", "history.csv"


def weights_file(model_folder: Path, milestone: int | None = None) -> Path:
    """The best epoch's weights, or those at the end of a milestone epoch."""
    name = f"epoch_{milestone}" if milestone else "best"
    return model_folder / "weights" / f"{name}.safetensors"


class Epoch(Frozen):
    """Validation here is on the model's grid at `size`, to choose an epoch; `evaluate` reports."""

    epoch: int
    size: int
    lr: float
    train_loss: float
    val_loss: float
    val_dice: float
    val_iou: float


class TrainingLog(Frozen):
    hardware: str
    torch_version: str
    commit: str | None
    parameters: int
    training_images: int
    images_seen: int = 0
    seconds: float = 0
    best_epoch: int = 0
    milestones: tuple[int, ...] = ()
    """Those that the run reached."""
    history: tuple[Epoch, ...] = ()

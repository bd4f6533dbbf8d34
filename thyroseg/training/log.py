"""What a training run leaves beside its weights."""

from pathlib import Path

from thyroseg.common.frozen import Frozen

LOG, HISTORY = "training.json", "history.csv"


def locate_weights(model_folder: Path, milestone: int | None = None) -> Path:
    """Gives the path of the best epoch's weights, or of a milestone's. 0 is the start."""
    name = "best" if milestone is None else f"epoch_{milestone}"
    return model_folder / "weights" / f"{name}.safetensors"


class Epoch(Frozen):
    """Validation here is on the model's grid at `size`, to choose an epoch; `evaluate` reports."""

    epoch: int
    size: int
    lr: float
    train_loss: float | None
    """None for epoch 0, which does not train."""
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
    start: Epoch | None = None
    """Epoch 0 of a run that fine-tunes. It is the best epoch until another beats it."""

    @property
    def epochs(self) -> tuple[Epoch, ...]:
        return (self.start, *self.history) if self.start else self.history

    @property
    def saved_epochs(self) -> tuple[int, ...]:
        """Those whose weights are kept beside the best."""
        return (0, *self.milestones) if self.start else self.milestones

import os
from pathlib import Path

from stages import paths
from stages.command import run
from thyroseg.training import loop
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store


def train() -> None:
    """Train the model, going on from the last epoch of a run that was stopped."""
    settings = TrainSettings.read(paths.settings_of("train"))
    # A queued experiment runs in a temporary folder; DVC_ROOT outlives it.
    resume_root = Path(os.environ.get("DVC_ROOT", ".")) / ".resume"
    log = loop.train(settings, Store(paths.PROCESSED), paths.MODEL, resume_root)
    print(f"kept epoch {log.best_epoch}; trained for {log.seconds / 60:.1f} minutes")


if __name__ == "__main__":
    run(train)

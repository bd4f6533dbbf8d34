from stages.command import run
from thyroseg import paths
from thyroseg.training import loop
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store


def train() -> None:
    """Train the model, going on from the last epoch of a run that was stopped."""
    settings = TrainSettings.read(paths.settings_of("train"))
    resume_root = paths.workspace() / ".resume"
    log = loop.train(settings, Store(paths.PROCESSED), paths.MODEL, resume_root)
    print(f"kept epoch {log.best_epoch}; trained for {log.seconds / 60:.1f} minutes")


if __name__ == "__main__":
    run(train)

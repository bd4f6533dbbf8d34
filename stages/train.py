from stages.command import run
from thyroseg.common import paths
from thyroseg.common.stage_code import list_code
from thyroseg.data.store import Store
from thyroseg.settings.train import TrainSettings
from thyroseg.training import loop
from thyroseg.training.checkpoints import hash_run


def train() -> None:
    """Train the model, going on from the last epoch of a run that was stopped."""
    settings = TrainSettings.read(paths.settings_of("train"))
    store = Store(paths.PROCESSED)
    key = hash_run(settings, store, list_code("train", settings.named_modules))
    folders = loop.Folders(paths.UNPACKED, paths.workspace() / paths.RESUME / key, paths.MODEL)
    log = loop.train(settings, store, folders)
    print(f"kept epoch {log.best_epoch}; trained for {log.seconds / 60:.1f} minutes")


if __name__ == "__main__":
    run(train)

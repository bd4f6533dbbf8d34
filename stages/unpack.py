from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.data.provenance import unpack_other_models
from thyroseg.data.store import Store
from thyroseg.settings.train import TrainSettings


def unpack() -> None:
    """Take the weights out of the bundles that the run starts from or learns from."""
    settings = TrainSettings.read(paths.settings_of("train"))
    with atomic_folder(paths.UNPACKED) as folder:
        unpack_other_models(settings, Store(paths.PROCESSED), folder)


if __name__ == "__main__":
    run(unpack)

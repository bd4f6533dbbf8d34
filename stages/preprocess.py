from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.data.preprocessing import build_store
from thyroseg.settings.stages import PreprocessSettings


def preprocess() -> None:
    """Store the trainval samples on the model's grid, with the folds and their statistics."""
    settings = PreprocessSettings.read(paths.settings_of("preprocess"))
    with atomic_folder(paths.PROCESSED) as folder:
        index = build_store(paths.RAW, folder, settings)
    print(f"{len(index.ids)} samples at {index.size} px")


if __name__ == "__main__":
    run(preprocess)

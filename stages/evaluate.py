import shutil

from stages.command import run
from thyroseg import paths
from thyroseg.atomic import atomic_folder
from thyroseg.evaluation import Evaluation
from thyroseg.reports.metrics_files import write_metrics
from thyroseg.scoring.settings import EvaluateSettings
from thyroseg.training.log import HISTORY
from thyroseg.training.settings import TrainSettings


def evaluate() -> None:
    """Score the model on each scan's own pixel grid, and write the run record."""
    train = TrainSettings.read(paths.settings_of("train"))
    settings = EvaluateSettings.read(paths.settings_of("evaluate"))
    with atomic_folder(paths.PREDICTIONS) as masks:
        record, curves = Evaluation(paths.RAW, paths.MODEL, train, settings).run(masks)
    write_metrics(record, curves, paths.METRICS)
    shutil.copyfile(paths.MODEL / HISTORY, paths.METRICS / HISTORY)
    for split, scores in record.scores.items():
        print(
            "{split}: Dice {dice:.4f}, IoU {iou:.4f}, {images} scans".format(
                split=split, **scores.metrics
            )
        )


if __name__ == "__main__":
    run(evaluate)

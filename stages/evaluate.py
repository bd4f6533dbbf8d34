import shutil

from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.evaluation.metrics_files import write_metrics
from thyroseg.evaluation.run import evaluate_run
from thyroseg.evaluation.verdict import word_verdict
from thyroseg.settings.stages import EvaluateSettings
from thyroseg.settings.train import TrainSettings
from thyroseg.training.log import HISTORY


def evaluate() -> None:
    """Score the model on each scan's own pixel grid, and write the run record."""
    train = TrainSettings.read(paths.settings_of("train"))
    settings = EvaluateSettings.read(paths.settings_of("evaluate"))
    with atomic_folder(paths.PREDICTIONS) as masks:
        record, curves = evaluate_run(paths.MODEL, paths.RAW, train, settings, masks)
    write_metrics(record, curves, paths.METRICS)
    shutil.copyfile(paths.MODEL / HISTORY, paths.METRICS / HISTORY)
    print(*word_verdict(record), sep="\n")


if __name__ == "__main__":
    run(evaluate)

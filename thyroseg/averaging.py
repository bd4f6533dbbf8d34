"""`thyroseg average`: a fine-tuned model's weights, averaged with those that it started from."""

import copy
import tempfile
from pathlib import Path

from thyroseg.errors import UserError
from thyroseg.evaluation import Evaluation
from thyroseg.export import export_run
from thyroseg.inference.bundle import Bundle, bundle_path
from thyroseg.models.segmenter import Segmenter, load_segmenter, weights_bytes
from thyroseg.models.settings import ExportSettings
from thyroseg.paths import METRICS, MODEL, PROCESSED, RAW, settings_of
from thyroseg.reports.record import RECORD, RunRecord
from thyroseg.scoring.settings import EvaluateSettings
from thyroseg.shrinking import shrink_bundle
from thyroseg.training.log import LOG, TrainingLog, weights_file
from thyroseg.training.settings import StartingPoint, TrainSettings
from thyroseg.training.starting_point import load_starting_point
from thyroseg.training.store import Store

LAST_RUN = METRICS / RECORD
AVERAGED = Path("data/averaged.thyroseg")


def move_toward_start(model: Segmenter, start: StartingPoint, share: float) -> None:
    """BatchNorm's statistics are averaged like the weights."""
    before = copy.deepcopy(model)
    load_starting_point(before, start)
    for now, then in zip(model.state_dict().values(), before.state_dict().values(), strict=True):
        if now.is_floating_point():
            now.lerp_(then, share)


def average_last_run(start_share: float, test: bool) -> None:
    record = _last_run()
    train = TrainSettings.model_validate(record.settings["train"])
    evaluate = EvaluateSettings.model_validate(record.settings["evaluate"] | {"test": test})
    if not (start := train.init_from):
        raise UserError("the last run had no train.init_from, so there is nothing to average with")
    if Bundle(bundle_path(start.bundle)).sha256 != start.sha256:
        raise UserError(f"{start.bundle} has changed since the last run; run `dvc repro`")

    model = load_segmenter(train.network, weights_file(MODEL))
    move_toward_start(model, start, start_share)
    averaged = _scored(model, train, evaluate)
    before, after = (run.scores["val"].metrics["dice"] for run in (record, averaged))
    print(f"averaged: validation Dice {after:.4f}, from {before:.4f}")

    export_run(model, averaged, Store(PROCESSED), AVERAGED)
    if ExportSettings.read(settings_of("export")).quantise:
        print(shrink_bundle(AVERAGED, RAW))
    print(f"{AVERAGED}: {AVERAGED.stat().st_size / 1e6:.1f} MB")


def _last_run() -> RunRecord:
    # git holds the record and DVC the weights, so after a checkout they may be of different runs.
    if LAST_RUN.exists() and (MODEL / LOG).exists():
        record = RunRecord.read(LAST_RUN)
        if record.training == TrainingLog.read(MODEL / LOG):
            return record
    raise UserError(f"{MODEL} and {LAST_RUN} are not those of one finished run; run `dvc repro`")


def _scored(model: Segmenter, train: TrainSettings, evaluate: EvaluateSettings) -> RunRecord:
    with tempfile.TemporaryDirectory(dir=MODEL.parent) as name:
        folder = Path(name)
        weights_file(folder).parent.mkdir()
        weights_file(folder).write_bytes(weights_bytes(model))
        TrainingLog.read(MODEL / LOG).model_copy(update={"milestones": ()}).write(folder / LOG)
        return Evaluation(RAW, folder, train, evaluate).run(folder / "masks")[0]

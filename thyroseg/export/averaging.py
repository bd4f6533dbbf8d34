"""`thyroseg average`: a fine-tuned model's weights, averaged with those that it started from."""

import copy
import tempfile
from pathlib import Path

from thyroseg.common import paths
from thyroseg.common.errors import UserError
from thyroseg.data.provenance import unpack_other_models
from thyroseg.data.store import Store
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.run import score_segmenter
from thyroseg.evaluation.summary import choose_headline, word_headline
from thyroseg.export.publishing import publish
from thyroseg.networks.segmenter import Segmenter, load_segmenter
from thyroseg.settings.stages import EvaluateSettings, ExportSettings
from thyroseg.settings.train import TrainSettings
from thyroseg.training.initial_model import initial_model
from thyroseg.training.log import LOG, TrainingLog, weights_file


def average_last_run(start_share: float, test: bool) -> None:
    record, store = _last_run(), Store(paths.PROCESSED)
    train = TrainSettings.model_validate(record.settings["train"])
    evaluate = EvaluateSettings.model_validate(record.settings["evaluate"] | {"test": test})
    if not train.init_from:
        raise UserError("the last run had no train.init_from, so there is nothing to average with")
    # What the unpack stage left may be for a later run.
    with tempfile.TemporaryDirectory() as unpacked:
        unpack_other_models(train, store, Path(unpacked))
        start = initial_model(train, store, Path(unpacked))

    model = load_segmenter(train.network, weights_file(paths.MODEL))
    _move_toward(start, model, start_share)
    # A copy, since scoring moves it to another device and memory layout.
    scores, _ = score_segmenter(copy.deepcopy(model), paths.RAW, train, evaluate)
    before, after = (each["val"].metrics for each in (record.scores, scores))
    print(
        f"averaged: validation {word_headline(after)}, from {before[choose_headline(before)]:.4f}"
    )

    export = ExportSettings.read(paths.settings_of("export"))
    averaged = record.model_copy(update={"scores": scores})
    publish(model, averaged, export, store, paths.RAW, paths.AVERAGED)


def _move_toward(start: Segmenter, model: Segmenter, share: float) -> None:
    """BatchNorm's statistics are averaged like the weights."""
    for now, then in zip(model.state_dict().values(), start.state_dict().values(), strict=True):
        if now.is_floating_point():
            now.lerp_(then, share)


def _last_run() -> RunRecord:
    # git holds the record and DVC the weights, so after a checkout they may be of different runs.
    if paths.RECORD.exists() and (paths.MODEL / LOG).exists():
        record = RunRecord.read(paths.RECORD)
        if record.training == TrainingLog.read(paths.MODEL / LOG):
            return record
    raise UserError(
        f"{paths.MODEL} and {paths.RECORD} are not those of one finished run; run `dvc repro`"
    )

"""Scores a training run's weights, and makes its record."""

from pathlib import Path

import numpy as np
import torch

from thyroseg.common.version import __version__
from thyroseg.data.raw import HEALTHY, HELD_OUT_HEALTHY, read_raw_index
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.false_alarms import count_false_alarms
from thyroseg.evaluation.record import (
    RECORD_FORMAT,
    DataDescription,
    RunRecord,
    Split,
    SplitScores,
)
from thyroseg.evaluation.split import Predictor, list_splits_to_score, score_split
from thyroseg.evaluation.summary import gain_over
from thyroseg.networks.segmenter import Probabilities, Segmenter, load_segmenter
from thyroseg.settings.stages import EvaluateSettings
from thyroseg.settings.train import TrainSettings
from thyroseg.training.device import place, start_accelerator
from thyroseg.training.log import LOG, TrainingLog, locate_weights

Scores = dict[Split, SplitScores]
Curves = dict[Split, PixelCurves]


def evaluate_run(
    model_folder: Path, raw: Path, train: TrainSettings, settings: EvaluateSettings, masks: Path
) -> tuple[RunRecord, Curves]:
    """Leaves the best weights' masks in `masks`, and other milestones' in subfolders."""

    def score(epoch: int | None) -> tuple[Scores, Curves]:
        segmenter = load_segmenter(train.network, locate_weights(model_folder, epoch))
        folder = masks if epoch is None else masks / f"epoch_{epoch}"
        folder.mkdir(exist_ok=True)
        return score_segmenter(segmenter, raw, train, settings, folder)

    log = TrainingLog.read(model_folder / LOG)
    scores, curves = score(None)
    saved = {
        epoch: scores if epoch == log.best_epoch else score(epoch)[0] for epoch in log.saved_epochs
    }
    start = saved.pop(0, None)
    healthy, held_out = raw / HEALTHY, raw / HELD_OUT_HEALTHY
    record = RunRecord(
        format=RECORD_FORMAT,
        thyroseg_version=__version__,
        settings={
            "train": train.model_dump(mode="json"),
            "evaluate": settings.model_dump(mode="json"),
        },
        data=_describe_data(raw),
        healthy=_describe_data(healthy) if healthy.exists() else None,
        held_out_healthy=_describe_data(held_out) if held_out.exists() else None,
        training=log,
        scores=_with_gains(scores, start) if start else scores,
        milestones=saved,
        start=start,
    )
    return record, curves


def _describe_data(raw: Path) -> DataDescription:
    return DataDescription(**read_raw_index(raw).model_dump(exclude={"samples"}))


def _with_gains(scores: Scores, start: Scores) -> Scores:
    return {
        split: SplitScores(
            metrics=own.metrics | gain_over(start[split].images, own.images), images=own.images
        )
        for split, own in scores.items()
    }


def score_segmenter(
    segmenter: Segmenter,
    raw: Path,
    train: TrainSettings,
    settings: EvaluateSettings,
    masks: Path | None = None,
) -> tuple[Scores, Curves]:
    """In float32 on any device, as the exported model runs. The segmenter moves there."""
    model, device = Probabilities(segmenter, settings.mirror), start_accelerator().device
    place(model, device)

    @torch.inference_mode()
    def probabilities(pixels: np.ndarray) -> np.ndarray:
        grey = torch.from_numpy(pixels).to(device)[:, None] / 255
        return np.asarray(model(grey)[:, 0].cpu())

    size = train.network.image_size
    predictor = Predictor(
        probabilities, size, settings.threshold, settings.min_area, train.recipe.boxed
    )
    scores: Scores = {}
    curves: Curves = {}
    for split, samples in list_splits_to_score(raw, train.fold, settings.test).items():
        scores[split], curves[split] = score_split(predictor, samples, raw, split, masks)
        if split == "val":
            metrics = scores[split].metrics | count_false_alarms(predictor, raw, samples)
            scores[split] = scores[split].model_copy(update={"metrics": metrics})
    return scores, curves

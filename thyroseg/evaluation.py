"""Scores trained weights on each scan's own pixel grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from thyroseg import __version__
from thyroseg.models.segmenter import Probabilities, load_segmenter
from thyroseg.parallel import in_threads
from thyroseg.progress import tracked
from thyroseg.reports.record import DataDescription, RunRecord, Split, SplitScores
from thyroseg.scans.grid import ModelInput, Segmentation, to_mask, to_model_input
from thyroseg.scoring.curves import PixelCurves
from thyroseg.scoring.image import ImageScore
from thyroseg.scoring.settings import EvaluateSettings
from thyroseg.scoring.summary import summarise
from thyroseg.sources.raw import Sample, read_manifest
from thyroseg.training.device import place, start_accelerator
from thyroseg.training.log import LOG, TrainingLog, weights_file
from thyroseg.training.settings import TrainSettings

BATCH = 8


@dataclass(frozen=True)
class Evaluation:
    raw: Path
    model_folder: Path
    train: TrainSettings
    settings: EvaluateSettings

    def run(self, masks_folder: Path) -> tuple[RunRecord, dict[Split, PixelCurves]]:
        """Leaves the best weights' masks in `masks_folder`, and other milestones' in subfolders."""
        manifest, log = read_manifest(self.raw), TrainingLog.read(self.model_folder / LOG)
        splits: dict[Split, list[Sample]] = {
            "val": [sample for sample in manifest.samples if sample.fold == self.train.fold]
        }
        test = [sample for sample in manifest.samples if sample.split == "test"]
        if self.settings.test and test:
            splits["test"] = test
        scores, curves = self._score_weights(None, splits, masks_folder)
        milestones = {
            epoch: scores
            if epoch == log.best_epoch
            else self._score_weights(epoch, splits, masks_folder / f"epoch_{epoch}")[0]
            for epoch in log.milestones
        }
        record = RunRecord(
            thyroseg_version=__version__,
            settings={
                "train": self.train.model_dump(mode="json"),
                "evaluate": self.settings.model_dump(mode="json"),
            },
            data=DataDescription(**manifest.model_dump(exclude={"samples"})),
            training=log,
            scores=scores,
            milestones=milestones,
        )
        return record, curves

    def _score_weights(
        self, milestone: int | None, splits: dict[Split, list[Sample]], masks_folder: Path
    ) -> tuple[dict[Split, SplitScores], dict[Split, PixelCurves]]:
        segmenter = load_segmenter(self.train.network, weights_file(self.model_folder, milestone))
        model = Probabilities(segmenter, self.settings.mirror)
        masks_folder.mkdir(exist_ok=True)
        scores, curves = {}, {split: PixelCurves() for split in splits}
        for split, samples in splits.items():
            images = []
            label = f"scoring {split}" + (f" at epoch {milestone}" if milestone else "")
            for sample, result, truth in tracked(
                self._segment(model, samples), label, len(samples)
            ):
                images.append(ImageScore.of(sample.id, result.mask, truth))
                curves[split].add(result.probability, truth)
                Image.fromarray(result.mask).save(masks_folder / f"{sample.id}.png")
            metrics = summarise(images, curves[split].auc())
            scores[split] = SplitScores(metrics=metrics, images=tuple(images))
        return scores, curves

    def _segment(
        self, model: Probabilities, samples: Sequence[Sample]
    ) -> Iterator[tuple[Sample, Segmentation, np.ndarray]]:
        """In float32 on any device, as the exported model runs."""
        device = start_accelerator().device
        place(model, device)

        def load(sample: Sample) -> tuple[ModelInput, np.ndarray]:
            grey, truth = sample.image_and_mask(self.raw)
            return to_model_input(grey, self.train.network.image_size, sample.box), truth

        for start in range(0, len(samples), BATCH):
            batch = samples[start : start + BATCH]
            sources, truths = zip(*in_threads(load, batch), strict=True)
            pixels = torch.from_numpy(np.stack([source.pixels for source in sources]))
            with torch.inference_mode():
                maps = model(pixels.to(device)[:, None] / 255)[:, 0].cpu().numpy()
            for sample, probability, source, truth in zip(
                batch, maps, sources, truths, strict=True
            ):
                result = to_mask(
                    probability, source, self.settings.threshold, self.settings.min_area
                )
                yield sample, result, truth

"""From a scored run to a bundle that is known to agree with the torch model."""

from pathlib import Path

import numpy as np
import torch

from thyroseg import __version__
from thyroseg.atomic import atomic_file
from thyroseg.errors import UserError
from thyroseg.inference.bundle import Bundle, Description, Preprocessing, write_bundle
from thyroseg.models.onnx_export import to_onnx
from thyroseg.models.segmenter import Probabilities, Segmenter
from thyroseg.reports.record import RunRecord
from thyroseg.training.provenance import trained_on
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store

TOLERANCE = 1e-3
CHECKED_SCANS = 4


def export_run(segmenter: Segmenter, record: RunRecord, store: Store, target: Path) -> float:
    """Returns the largest difference in probability on a few validation scans."""
    settings = TrainSettings.model_validate(record.settings["train"])
    checks = store.samples[list(store.index.folds[settings.fold].val[:CHECKED_SCANS]), 0]
    sketches = trained_on(settings, store)
    return export_bundle(segmenter, describe_run(record), checks, target, sketches)


def export_bundle(
    segmenter: Segmenter,
    description: Description,
    checks: np.ndarray,
    target: Path,
    sketches: bytes | None = None,
) -> float:
    """Returns the largest difference in probability on `checks`, which are (N, S, S) uint8."""
    model = Probabilities(segmenter, description.mirror).eval()
    with torch.no_grad():
        expected = model(torch.tensor(checks)[:, None] / 255)[:, 0].numpy()
    with atomic_file(target) as partial:
        graph = to_onnx(model, description.preprocessing.image_size)
        write_bundle(partial, description, graph, sketches)
        bundle = Bundle(partial)
        difference = np.abs(
            np.stack([bundle.probability(image) for image in checks]) - expected
        ).max()
        if not difference <= TOLERANCE:
            raise UserError(f"the ONNX model differs from the torch model by {difference:.2g}")
    return float(difference)


def describe_run(record: RunRecord) -> Description:
    train, evaluate = record.settings["train"], record.settings["evaluate"]
    return Description(
        thyroseg_version=__version__,
        model=train["network"]["name"],
        encoder=train["network"]["encoder"],
        parameters=record.training.parameters,
        preprocessing=Preprocessing(image_size=train["network"]["image_size"]),
        threshold=evaluate["threshold"],
        min_area=evaluate["min_area"],
        mirror=evaluate["mirror"],
        training_data={
            **record.data.model_dump(),
            "fold": train["fold"],
            "images": record.training.training_images,
        },
        scores={split: scores.metrics for split, scores in record.scores.items()},
    )

"""From a scored run to a bundle that is known to agree with the torch model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from thyroseg.bundle.archive import Bundle
from thyroseg.bundle.description import BUNDLE_FORMAT, PLAIN_FORMAT, Description, Preprocessing
from thyroseg.bundle.model import Graph
from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.threads import in_threads
from thyroseg.common.version import __version__
from thyroseg.data.provenance import list_trained_on
from thyroseg.data.raw import HEALTHY, read_raw_index
from thyroseg.data.store import Store
from thyroseg.evaluation.false_alarms import count_false_alarms
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.split import Predictor, list_splits_to_score, score_split
from thyroseg.evaluation.summary import NAMES, choose_headline, word_headline
from thyroseg.export.onnx_graph import to_onnx
from thyroseg.export.quantisation import quantise
from thyroseg.networks.segmenter import Probabilities, Segmenter
from thyroseg.scan_area.cropping import resize_to_square
from thyroseg.settings.stages import ExportSettings
from thyroseg.settings.train import TrainSettings

TOLERANCE = 1e-3
CHECKED_SCANS = 4
MOST_DICE_LOST = 0.005


def publish(
    segmenter: Segmenter,
    record: RunRecord,
    settings: ExportSettings,
    store: Store,
    raw: Path,
    target: Path,
) -> None:
    """Prints each step's outcome. `target` is replaced only by a bundle that passed."""
    train = TrainSettings.model_validate(record.settings["train"])
    rows, size = store.index.folds[train.fold].val[:CHECKED_SCANS], train.network.image_size
    checks = np.stack([resize_to_square(store.samples[row, 0], size) for row in rows])
    description = describe_run(record, describe_healthy_data(store, raw))
    bundle, difference = export_and_check(segmenter, description, checks)
    bundle, is_quantised = replace(bundle, trained_on=list_trained_on(train, store)), False
    print(f"exported: within {difference:.1g} of the torch model", flush=True)
    if settings.quantise:
        small = rescore(replace(bundle, graph=quantise(bundle.graph)), raw)
        before, after = (each.description.scores["val"] for each in (bundle, small))
        key = choose_headline(before)
        if after[key] >= before[key] - MOST_DICE_LOST:
            bundle, is_quantised = small, True
            print(f"quantised: validation {word_headline(after)}, from {before[key]:.4f}")
        else:
            fall = f"from {before[key]:.4f} to {after[key]:.4f}"
            print(f"not quantised: validation {NAMES[key]} would fall {fall}")
    with atomic_file(target) as partial:
        bundle.write(partial, deflate=is_quantised)  # Floats hardly compress.
    print(f"{target}: {target.stat().st_size / 1e6:.1f} MB")


def export_and_check(
    segmenter: Segmenter, description: Description, checks: np.ndarray
) -> tuple[Bundle, float]:
    """Gives a bundle, and its largest difference in probability on `checks`, (N, S, S) uint8."""
    model = Probabilities(segmenter, description.mirror).cpu().eval()
    with torch.no_grad():
        expected = model(torch.tensor(checks)[:, None] / 255)[:, 0].numpy()
    bundle = Bundle(description, to_onnx(model, description.preprocessing.image_size))
    difference = np.abs(_make_predictor(bundle).probabilities(checks) - expected).max()
    if not difference <= TOLERANCE:
        raise UserError(f"the ONNX model differs from the torch model by {difference:.2g}")
    return bundle, float(difference)


def rescore(bundle: Bundle, raw: Path) -> Bundle:
    """Scores its graph on the splits that its description has scores for."""
    description, predictor = bundle.description, _make_predictor(bundle)
    fold = int(description.training_data["fold"])
    splits = list_splits_to_score(raw, fold, "test" in description.scores)
    scores = {key: score_split(predictor, own, raw, key)[0].metrics for key, own in splits.items()}
    scores["val"] |= count_false_alarms(predictor, raw, splits["val"])
    return replace(bundle, description=description.model_copy(update={"scores": scores}))


def _make_predictor(bundle: Bundle) -> Predictor:
    graph, description = Graph(bundle), bundle.description

    def probabilities(pixels: np.ndarray) -> np.ndarray:
        return np.stack(list(in_threads(graph.probability, pixels)))

    return Predictor(
        probabilities,
        graph.image_size,
        description.threshold,
        description.min_area,
        description.is_boxed,
    )


def describe_healthy_data(store: Store, raw: Path) -> dict[str, str | int]:
    if not store.index.healthy:
        return {}
    credit = read_raw_index(raw / HEALTHY).credit
    return {"healthy_images": len(store.index.healthy), "healthy_credit": credit}


def describe_run(record: RunRecord, more_data: dict[str, str | int]) -> Description:
    train, evaluate = record.settings["train"], record.settings["evaluate"]
    is_boxed = train["recipe"].get("boxed")
    return Description(
        format=BUNDLE_FORMAT if is_boxed else PLAIN_FORMAT,
        thyroseg_version=__version__,
        model=train["network"]["name"],
        encoder=train["network"]["encoder"],
        parameters=record.training.parameters,
        preprocessing=Preprocessing(
            image_size=train["network"]["image_size"],
            crop="window_around_box" if is_boxed else "scan_area",
        ),
        threshold=evaluate["threshold"],
        min_area=evaluate["min_area"],
        mirror=evaluate["mirror"],
        training_data={
            **record.data.model_dump(),
            "fold": train["fold"],
            "images": record.training.training_images,
            **more_data,
        },
        scores={split: scores.metrics for split, scores in record.scores.items()},
    )
